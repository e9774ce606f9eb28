"""Parts of the tasks about agents and long chats."""
