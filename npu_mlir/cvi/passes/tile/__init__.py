"""From steps on whole tensors to groups of them that run tile by tile in local memory."""
