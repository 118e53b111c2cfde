"""What each task answers, over HTTP and on the command line."""
