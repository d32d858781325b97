"""What a plugin is given, and how its functions and commands are found and called."""
