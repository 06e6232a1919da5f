-- The tables of Goose that hold sessions.
CREATE TABLE sessions (
  id TEXT PRIMARY KEY, name TEXT DEFAULT '', user_set_name BOOLEAN DEFAULT FALSE, session_type TEXT DEFAULT 'user',
  working_dir TEXT, created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
  extension_data TEXT DEFAULT '{}', recipe_json TEXT, user_recipe_values_json TEXT, model_config_json TEXT,
  goose_mode TEXT DEFAULT 'auto', parent_session_id TEXT
);
CREATE TABLE messages (
  id INTEGER PRIMARY KEY AUTOINCREMENT, message_id TEXT, session_id TEXT, role TEXT, content_json TEXT,
  created_timestamp INTEGER, timestamp TIMESTAMP DEFAULT CURRENT_TIMESTAMP, metadata_json TEXT
);
CREATE INDEX messages_by_session ON messages (session_id, created_timestamp, id);

CREATE TRIGGER delete_session AFTER DELETE ON sessions BEGIN
  DELETE FROM messages WHERE session_id = old.id;
END;
