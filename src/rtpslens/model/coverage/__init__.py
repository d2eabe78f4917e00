"""What the capture could see, and so what a missing packet proves."""
