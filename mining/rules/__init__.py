"""Association rules: finding them, and recommending from them."""
