"""A module for each lesson, and in it a function for each exercise.

A function returns True, or a text that says what is wrong without giving the answer away.
"""
