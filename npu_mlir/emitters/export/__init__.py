"""What the writers of other runtimes' graph formats share."""
