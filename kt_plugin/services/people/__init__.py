"""Who a key stands for: finding, linking, moving, merging and erasing students."""
