"""The mathematics of knowledge tracing, on arrays. Recording and predicting need numpy alone."""
