{ global: classify; local: *; };
