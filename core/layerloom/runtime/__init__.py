"""What a trained model needs in order to run: readers, encoders, optimisers and decoding.

This package is copied into Python exports, so its modules import each other relatively and import
nothing else of Layerloom.
"""
