"""What a book may hold, and how it is valued."""
