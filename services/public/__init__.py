"""What `import ethostream` gives."""
