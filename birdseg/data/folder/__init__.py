"""`data=folder`: recordings and annotations as an ecologist keeps them."""
