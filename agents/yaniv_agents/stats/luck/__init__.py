"""A control variate for the luck of the draws."""
