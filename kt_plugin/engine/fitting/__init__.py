"""How each part of the model is fitted. These modules may load scipy, scikit-learn and numba."""
