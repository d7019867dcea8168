"""Looks inside the network between steps, leaving no trace on the training.

A probe is a function from the ProbedNetwork and the Watch to a figure. It raises UserError to say
why it has nothing to show.
"""
