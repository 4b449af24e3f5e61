"""Finds what in a model a build or a delegate cannot run well."""
