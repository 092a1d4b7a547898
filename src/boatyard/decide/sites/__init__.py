"""What a site allows, and how its agents are deployed."""
