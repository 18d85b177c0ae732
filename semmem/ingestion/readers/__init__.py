"""One reader for each format. `content.read_content` picks among them."""
