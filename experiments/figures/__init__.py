"""What a task's own figures are drawn with, and those that suit any task."""
