"""The window: its scores in order of arrival, and the order statistics that a method asks for."""
