"""RULER's 13 tasks (Hsieh et al., 2024). Each reports RULER's own metric as "ruler"."""
