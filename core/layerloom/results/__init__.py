"""What a trained network gives: final scores beside a baseline, and predictions."""
