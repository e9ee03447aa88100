"""ASP programs from templates, their grounding, and the translation of ground rules to clauses."""
