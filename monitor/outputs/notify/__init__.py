"""Messages for people, through Apprise: phones, mailboxes, chats and webhooks."""
