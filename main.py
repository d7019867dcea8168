"""Start Layerloom from a checkout: python main.py [PROJECT]."""

from layerloom_gui.launch import main

if __name__ == "__main__":
    main()
