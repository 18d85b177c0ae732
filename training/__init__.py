"""Trains the scorer that ships in the package: python -m training --data DIR"""
