"""The networks of ``KerasUNetFuser``, and their training examples."""
