"""The xAPI resources. They have keys and replies of their own, so they are plain Django views."""
