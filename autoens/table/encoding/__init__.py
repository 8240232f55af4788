"""What a model stores about its columns, and how that turns any later table into numbers."""
