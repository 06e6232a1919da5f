-- The tables of opencode and Kilo CLI that hold sessions or credentials.
CREATE TABLE session (
  id TEXT PRIMARY KEY, project_id TEXT DEFAULT 'global', parent_id TEXT, slug TEXT DEFAULT 'quiet-heron', directory TEXT,
  title TEXT, version TEXT DEFAULT '1.19.5', share_url TEXT, revert TEXT, permission TEXT, model TEXT, cost REAL DEFAULT 0,
  tokens_input INTEGER DEFAULT 0, time_created INTEGER, time_updated INTEGER, time_archived INTEGER
);
CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE INDEX message_by_session ON message (session_id, time_created, id);
CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE INDEX part_by_message ON part (message_id, id);
CREATE INDEX part_by_session ON part (session_id);
CREATE TABLE todo (session_id TEXT, content TEXT, status TEXT, priority TEXT, position INTEGER, PRIMARY KEY (session_id, position));
CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, data TEXT);
CREATE TABLE session_input (id TEXT PRIMARY KEY, session_id TEXT, prompt TEXT);
CREATE TABLE session_share (session_id TEXT PRIMARY KEY, secret TEXT, url TEXT);
CREATE TABLE account (id TEXT PRIMARY KEY, access_token TEXT);
CREATE TABLE control_account (email TEXT PRIMARY KEY, access_token TEXT);
CREATE TABLE credential (id TEXT PRIMARY KEY, value TEXT);

CREATE TRIGGER delete_session AFTER DELETE ON session BEGIN
  DELETE FROM message WHERE session_id = old.id;
  DELETE FROM part WHERE session_id = old.id;
  DELETE FROM todo WHERE session_id = old.id;
END;
