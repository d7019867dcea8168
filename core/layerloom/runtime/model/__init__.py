"""How any model is fed, called and answered."""
