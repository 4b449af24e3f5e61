"""Downloads, mirrors and their logins."""
