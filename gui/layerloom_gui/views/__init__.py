"""The live views, and the cards that draw any figure of the core's."""
