"""From a variant to flags, rc text and commands, and lint. Nothing here touches a file."""
