"""Long chats and agents, kept inside their effective length."""
