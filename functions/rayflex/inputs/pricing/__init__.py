"""Google's list prices: what a machine is made of, and what each part costs."""
