"""A monitor for rolling bearings, by sound and by heat."""
