"""What a sync decides, given a task, its item and their baselines."""
