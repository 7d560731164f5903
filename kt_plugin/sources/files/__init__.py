"""Imports of answers, rosters and Q-matrices, and their undoing.

`logs`, `rosters` and `qmatrix` load pandas. `outcomes`, `history`, `quizzes`, `staging` and `undoing` do not.
"""
