"""Every use of scikit-learn's private parts, and every branch on its version."""
