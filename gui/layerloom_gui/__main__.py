"""What the menu entry runs."""

from layerloom_gui.launch import main

if __name__ == "__main__":
    main()
