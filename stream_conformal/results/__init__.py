"""What an engine gives back: answers, alarms and its status."""
