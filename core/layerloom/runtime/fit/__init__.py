"""What only training needs: splits, optimisers and schedules."""
