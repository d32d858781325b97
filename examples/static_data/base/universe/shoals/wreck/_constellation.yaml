constellation: The Wreck
moon_look: {surface: rubble}
