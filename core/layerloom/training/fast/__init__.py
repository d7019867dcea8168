"""The traced step: record what torch does once, simplify that, and replay it without Python."""
