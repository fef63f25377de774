"""Classes and functions of earlier releases that the package itself no longer uses.

Only the tables of `_compat` lead here.
"""
