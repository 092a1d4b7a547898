BEGIN TRANSACTION;
CREATE TABLE addons (
	cluster_uid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	standing JSON NOT NULL, 
	PRIMARY KEY (cluster_uid, name), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE approval_rules (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	rule JSON NOT NULL, 
	PRIMARY KEY (project, name)
);
INSERT INTO "approval_rules" VALUES('team1','careful','{"selector": "", "operations": [], "approvals": 2, "mode": "plan", "otherThanRequester": true, "name": "careful", "setBy": "token:team1/admin", "setAt": "2026-12-31T12:52:26.975836Z"}');
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	cluster_uid TEXT, 
	project TEXT, 
	subject TEXT NOT NULL, 
	operation_uid TEXT, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	action TEXT NOT NULL, 
	result TEXT NOT NULL, 
	detail TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
INSERT INTO "audit" VALUES(1,'2026-12-31 12:52:06.609096',NULL,'default','credential/default/chat',NULL,'root',NULL,NULL,'create','done',NULL);
INSERT INTO "audit" VALUES(2,'2026-12-31 12:52:09.553893',NULL,'default','Blueprint/default/base@1',NULL,'root',NULL,NULL,'apply','done',NULL);
INSERT INTO "audit" VALUES(3,'2026-12-31 12:52:09.959463',NULL,'default','site/default/site1',NULL,'root',NULL,NULL,'create','done','allows 10.20.0.0/24');
INSERT INTO "audit" VALUES(4,'2026-12-31 12:52:10.003651',NULL,'default','site/default/site1',NULL,'root',NULL,NULL,'issue token','done','116e8bccfe47 (host), until 2027-01-01 12:52 UTC');
INSERT INTO "audit" VALUES(5,'2026-12-31 12:52:12.683190','432ab0df-191a-4c30-8372-0b61a75c48d5','default','cluster/default/kept','bf466b82-4b6f-5a81-9b5c-261d97c3f0ee','root',NULL,NULL,'create','done','Create kept');
INSERT INTO "audit" VALUES(6,'2026-12-31 12:52:15.197597','432ab0df-191a-4c30-8372-0b61a75c48d5','default','cluster/default/kept','a226926e-93c8-5bea-a92f-bc46a21b646f','root','before spring','CHG-1','snapshot','done','Snapshot kept');
INSERT INTO "audit" VALUES(7,'2026-12-31 12:52:16.323365',NULL,'default','rollout/default/spring/1',NULL,'root',NULL,NULL,'start','done',NULL);
INSERT INTO "audit" VALUES(8,'2026-12-31 12:52:16.805378','432ab0df-191a-4c30-8372-0b61a75c48d5','default','cluster/default/kept','21c46f13-8c88-4998-af6a-7143bb9cf707','root','Rollout spring',NULL,'upgrade','done','Upgrade kept to 1.33.2');
INSERT INTO "audit" VALUES(9,'2026-12-31 12:52:21.625592','432ab0df-191a-4c30-8372-0b61a75c48d5','default','cluster/default/kept','21588c86-8bb8-5093-bd08-70c5b93a9c33','root',NULL,NULL,'drain','done','Drain kept-workers-2');
INSERT INTO "audit" VALUES(10,'2026-12-31 12:52:22.329501','0f02c305-fdb3-4f8e-8814-1a0d39a799e4','default','cluster/default/gone','b293057e-affe-530a-9c33-148f9ede638a','root',NULL,NULL,'create','done','Create gone');
INSERT INTO "audit" VALUES(11,'2026-12-31 12:52:24.179491','0f02c305-fdb3-4f8e-8814-1a0d39a799e4','default','cluster/default/gone','a8437119-b8d5-5205-97a7-4d2a0d9033ad','root',NULL,NULL,'delete','done','Delete gone');
INSERT INTO "audit" VALUES(12,'2026-12-31 12:52:25.226077',NULL,'team1','project/team1',NULL,'root',NULL,NULL,'create','done',NULL);
INSERT INTO "audit" VALUES(13,'2026-12-31 12:52:25.274415','a1582388-ab6f-4cc8-bf5e-6545762191cd','team1','cluster/team1/team1-one','4079aa9b-ec51-56cc-bd8a-6fad98287b9a','root',NULL,NULL,'create','done','Create team1-one');
INSERT INTO "audit" VALUES(14,'2026-12-31 12:52:26.914607',NULL,'team1','token/8321814b8263',NULL,'root',NULL,NULL,'create','done','token:team1/admin (admin), until 2026-12-31 14:52 UTC');
INSERT INTO "audit" VALUES(15,'2026-12-31 12:52:26.977166',NULL,'team1','project/team1',NULL,'token:team1/admin',NULL,NULL,'set approval rule','done','careful: {"selector":"","operations":[],"approvals":2,"mode":"plan","otherThanRequester":true}');
INSERT INTO "audit" VALUES(16,'2026-12-31 12:52:27.194202',NULL,'team1','project/team1',NULL,'root',NULL,NULL,'grant','done','group:sre: operator');
INSERT INTO "audit" VALUES(17,'2026-12-31 12:52:27.261061',NULL,'team1','token/95cea07b1ba7',NULL,'root',NULL,NULL,'create','done','token:team1/viewer (viewer), until 2026-12-31 14:52 UTC');
INSERT INTO "audit" VALUES(18,'2026-12-31 12:52:27.595373','432ab0df-191a-4c30-8372-0b61a75c48d5','default','cluster/default/kept',NULL,'root',NULL,NULL,'recovery key','done',NULL);
CREATE TABLE budgets (
	account TEXT NOT NULL, 
	owed DOUBLE NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (account)
);
INSERT INTO "budgets" VALUES('webhook/default/chat',0.02,'2026-12-31 12:52:06.592754');
CREATE TABLE casebooks (
	cluster_uid TEXT NOT NULL, 
	casebook JSON NOT NULL, 
	PRIMARY KEY (cluster_uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE claims (
	cluster_uid TEXT NOT NULL, 
	instance_id TEXT NOT NULL, 
	place TEXT NOT NULL, 
	identity TEXT NOT NULL, 
	host_name TEXT NOT NULL, 
	listing JSON NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (cluster_uid, instance_id), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	CONSTRAINT claims_place UNIQUE (place), 
	CONSTRAINT claims_identity UNIQUE (identity)
);
CREATE TABLE clusters (
	uid TEXT NOT NULL, 
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	live_name TEXT, 
	life TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	holder TEXT, 
	epoch INTEGER NOT NULL, 
	ledger JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (uid), 
	CONSTRAINT clusters_live_name UNIQUE (project, live_name)
);
INSERT INTO "clusters" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','default','kept','kept','created',2,NULL,3,'{"unsettled": ["spec.version"]}','2026-12-31 12:52:12.674370');
INSERT INTO "clusters" VALUES('0f02c305-fdb3-4f8e-8814-1a0d39a799e4','default','gone',NULL,'deleted',1,NULL,2,'{}','2026-12-31 12:52:22.325867');
INSERT INTO "clusters" VALUES('a1582388-ab6f-4cc8-bf5e-6545762191cd','team1','team1-one','team1-one','created',1,NULL,1,'{}','2026-12-31 12:52:25.271373');
CREATE TABLE contents (
	digest TEXT NOT NULL, 
	sealed BLOB NOT NULL, 
	used_at DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "contents" VALUES('9f0ff479fe4e833bc9895cb275e04e0a879e6a03da97d7b4af3886f1260db563',X'0159FAE138C0A4AEEB1BA29A998C390BC1F8388905B5F16BF1AA5360980B065D3A1FAF32123047C0F49FB550475789B38E5B83B6D75643096402DE835351EB790BDFD0D67E24CCF694D98E92663A6594CB30FC09E05F9E88C15D35C13256D96A754D4DF7289898CDC54C559824960A7F606E24976C4BA25FC8855A46F0DF6B1162BDA721EE7F8675B62465A2A64F7625B3802F9C41BF38D0EF1D1440A4327A8A721A9189DD29D3AE0CDD17516CC9B5895A1ED5836C28FACDC645453301C7AEF5223B51EEB2C003AB1EFFF902A2185BB0E6CBC6F8F3E55E6172078135D0337F1F1663A0FFCCC6AA8CA4D1D2C7D026EEDF6D88EF27FCB7913BCED81E9ABEB49265109B01677967188D7205A7E06D2E70820BC2E1CF5129DD3018719BBD3EB4B576946D530D8CE37FD5E9DF8AAC4436F6C85EA61567E20A66B898908A953CF85DA486887E1BFA310ED15B66F6B6A03D4FD2FC','2026-12-31 12:52:09.557997');
CREATE TABLE cordons (
	cluster_uid TEXT NOT NULL, 
	node_uid TEXT NOT NULL, 
	node TEXT NOT NULL, 
	operation_uid TEXT NOT NULL, 
	disturbed BOOLEAN NOT NULL, 
	PRIMARY KEY (cluster_uid, node_uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
CREATE TABLE credentials (
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	type TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	sealed BLOB NOT NULL, 
	account TEXT, 
	principal TEXT, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	updated_at DATETIME NOT NULL, 
	PRIMARY KEY (project, name)
);
INSERT INTO "credentials" VALUES('default','chat','webhook',1,X'0159FAE138C0A4AEEB75AC24C94203B3B1546BF3A883AF0D47F5A3DDB5075B5AC77E9E26AB764AAA4210459C325AB00CAAD89FEF8B5811FFCDE06A725B5018DDCF77DDD201444F8F9E34B3E8ED6436E246A0F999DDD886EAF9A11BE19CF6D5B0A0E01AECED382AFDBF52328658F6E53715263B23B071458C292D252D6B20B3840726DD967B0A5C21B9DD022BC8727CC054939908BCDC851D32CB3FEFC9C96FB6DC84BF32A98ABFD5D59BD7624C5990D2237459FBE7',NULL,'a webhook at chat.example.com','root',NULL,NULL,'2026-12-31 12:52:06.603106');
CREATE TABLE deliveries (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	cluster_uid TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	credential TEXT NOT NULL, 
	notice JSON NOT NULL, 
	state TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	trouble TEXT, 
	PRIMARY KEY (number), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	CONSTRAINT deliveries_id UNIQUE (id)
);
CREATE TABLE departures (
	operation_uid TEXT NOT NULL, 
	workload TEXT NOT NULL, 
	pod TEXT NOT NULL, 
	PRIMARY KEY (operation_uid, workload, pod), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
CREATE TABLE diagnostics (
	cluster_uid TEXT NOT NULL, 
	token TEXT NOT NULL, 
	node TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	sealed BLOB NOT NULL, 
	PRIMARY KEY (cluster_uid, token), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE disabled_plugins (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (kind, name)
);
CREATE TABLE documents (
	project TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	version TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	sealed BLOB NOT NULL, 
	credentials JSON NOT NULL, 
	"commit" TEXT, 
	trouble TEXT, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	polled_at DATETIME, 
	updated_at DATETIME NOT NULL, 
	PRIMARY KEY (project, kind, name, version)
);
INSERT INTO "documents" VALUES('default','Blueprint','base','1',1,X'0159FAE138C0A4AEEBDDB3FA0C9A40BB389F06D31019B26E6D2902AF19858AF53B0169AD67FCE6F68D8ABED8147DBF53A418F6F67BDAC1CDD42877997509E31FBA2324D018C64BCC169BA900305EFEB9BF579E6CD1181F501AFD281189C080D5E7DFFD7A2C40A876AFD4D85B510A9278EF9E2FACDF08FB6965D3B1543FD8D687C789B9A215AF82E4288E60FBDE41F31D7CB33D1F6B3C0CD6326E00C4508E2728890F1BAFC58C3C06F7262B7CD43AFF298E45503159DE22034711E77B77095EA928C57B17849881B751CD13F41662C9BB96497AC34E026DEBD010974509D4FAB1F8CE16FC6F8C4809557EC50D680D6EA70626B40257B9B76313DC9A6EEC9A8E8E72DF0BEF85332A398B5E91B2791FE8342C3E7B53C7AC5F99C015831B07C659B911B9FB12AF0A2966C37D4774EA826FCADB7F387643815E0EFED7CE85BF0A79682E4635666FBB37AC4FC516E5988BA820B03A82219D019182A5EBF2621A7427E8F5A425775417BCBACDC3F4AD0F07BD43FEDBC63BB37D49CDB7E556FD24C1E005A123E7BBC708011D70CCA32F268BD97531320C2A9DE8DEFA87DB028BF82DEEAF6F9E1EEA8E15B31D021EA570E46F275FD09941E9B6A870F5BBA037E53AB4299D602CF158BBD8876DC8760F781DB1FDD9D3518D14FD00478FEBCD495470A7D5D63D94F1CD6E8A76A5443A50096F849AF22374DDAC8E48DE3F12712B4E','[]',NULL,NULL,'root',NULL,NULL,'2026-12-31 12:52:09.552382','2026-12-31 12:52:09.552395');
CREATE TABLE events (
	operation_uid TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	message TEXT NOT NULL, 
	kind TEXT, 
	node TEXT, 
	PRIMARY KEY (operation_uid, number), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',1,'2026-12-31 12:52:13.052234','Check the cluster and make a plan','stage',NULL);
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',2,'2026-12-31 12:52:13.154622','Fetch the programs of Kubernetes 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',3,'2026-12-31 12:52:13.312037','Add kept-control-1 at 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',4,'2026-12-31 12:52:13.488887','kept-control-1: starting','node-step','kept-control-1');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',5,'2026-12-31 12:52:13.592925','kept-control-1: waiting until healthy','node-step','kept-control-1');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',6,'2026-12-31 12:52:13.689578','kept-control-1: joined at 1.33.1','node-done','kept-control-1');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',7,'2026-12-31 12:52:13.792486','Add kept-workers-1, kept-workers-2 at 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',8,'2026-12-31 12:52:13.967316','kept-workers-2: starting','node-step','kept-workers-2');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',9,'2026-12-31 12:52:14.024704','kept-workers-1: starting','node-step','kept-workers-1');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',10,'2026-12-31 12:52:14.151073','kept-workers-1: waiting until healthy','node-step','kept-workers-1');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',11,'2026-12-31 12:52:14.151073','kept-workers-2: waiting until healthy','node-step','kept-workers-2');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',12,'2026-12-31 12:52:14.341826','kept-workers-2: joined at 1.33.1','node-done','kept-workers-2');
INSERT INTO "events" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',13,'2026-12-31 12:52:14.341826','kept-workers-1: joined at 1.33.1','node-done','kept-workers-1');
INSERT INTO "events" VALUES('a226926e-93c8-5bea-a92f-bc46a21b646f',1,'2026-12-31 12:52:15.451593','Save a snapshot of etcd','stage',NULL);
INSERT INTO "events" VALUES('a226926e-93c8-5bea-a92f-bc46a21b646f',2,'2026-12-31 12:52:15.655872','Restore good into a scratch etcd and read it back','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',1,'2026-12-31 12:52:17.031026','Check the cluster and make a plan','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',2,'2026-12-31 12:52:17.154369','Fetch the programs of Kubernetes 1.33.2','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',3,'2026-12-31 12:52:17.568601','Put the programs and images of 1.33.2 on every node','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',4,'2026-12-31 12:52:17.703004','Save a snapshot of etcd','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',5,'2026-12-31 12:52:17.878185','Restore kept-3-before-1.33.2 into a scratch etcd and read it back','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',6,'2026-12-31 12:52:18.011351','Upgrade kept-control-1 to 1.33.2','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',7,'2026-12-31 12:52:18.284994','kept-control-1: draining','node-step','kept-control-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',8,'2026-12-31 12:52:18.476833','kept-control-1: installing 1.33.2','node-step','kept-control-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',9,'2026-12-31 12:52:18.614511','kept-control-1: waiting until healthy','node-step','kept-control-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',10,'2026-12-31 12:52:18.790078','kept-control-1: upgraded to 1.33.2','node-done','kept-control-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',11,'2026-12-31 12:52:18.929264','Upgrade kept-workers-1 to 1.33.2','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',12,'2026-12-31 12:52:19.154972','kept-workers-1: draining','node-step','kept-workers-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',13,'2026-12-31 12:52:19.289447','kept-workers-1: installing 1.33.2','node-step','kept-workers-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',14,'2026-12-31 12:52:19.425289','kept-workers-1: waiting until healthy','node-step','kept-workers-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',15,'2026-12-31 12:52:19.581483','kept-workers-1: upgraded to 1.33.2','node-done','kept-workers-1');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',16,'2026-12-31 12:52:19.666323','Upgrade kept-workers-2 to 1.33.2','stage',NULL);
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',17,'2026-12-31 12:52:19.845618','kept-workers-2: draining','node-step','kept-workers-2');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',18,'2026-12-31 12:52:19.932053','kept-workers-2: installing 1.33.2','node-step','kept-workers-2');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',19,'2026-12-31 12:52:20.102718','kept-workers-2: waiting until healthy','node-step','kept-workers-2');
INSERT INTO "events" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',20,'2026-12-31 12:52:20.237282','kept-workers-2: upgraded to 1.33.2','node-done','kept-workers-2');
INSERT INTO "events" VALUES('21588c86-8bb8-5093-bd08-70c5b93a9c33',1,'2026-12-31 12:52:21.911328','Cordon kept-workers-2','stage',NULL);
INSERT INTO "events" VALUES('21588c86-8bb8-5093-bd08-70c5b93a9c33',2,'2026-12-31 12:52:21.991476','Evict the pods of kept-workers-2','stage',NULL);
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',1,'2026-12-31 12:52:22.578531','Check the cluster and make a plan','stage',NULL);
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',2,'2026-12-31 12:52:22.707835','Fetch the programs of Kubernetes 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',3,'2026-12-31 12:52:23.032426','Add gone-control-1 at 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',4,'2026-12-31 12:52:23.254373','gone-control-1: starting','node-step','gone-control-1');
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',5,'2026-12-31 12:52:23.428997','gone-control-1: waiting until healthy','node-step','gone-control-1');
INSERT INTO "events" VALUES('b293057e-affe-530a-9c33-148f9ede638a',6,'2026-12-31 12:52:23.574393','gone-control-1: joined at 1.33.1','node-done','gone-control-1');
INSERT INTO "events" VALUES('a8437119-b8d5-5205-97a7-4d2a0d9033ad',1,'2026-12-31 12:52:24.670248','Remove all that Boatyard made for the cluster','stage',NULL);
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',1,'2026-12-31 12:52:25.483964','Check the cluster and make a plan','stage',NULL);
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',2,'2026-12-31 12:52:25.617892','Fetch the programs of Kubernetes 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',3,'2026-12-31 12:52:25.963653','Add team1-one-control-1 at 1.33.1','stage',NULL);
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',4,'2026-12-31 12:52:26.149139','team1-one-control-1: starting','node-step','team1-one-control-1');
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',5,'2026-12-31 12:52:26.311069','team1-one-control-1: waiting until healthy','node-step','team1-one-control-1');
INSERT INTO "events" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',6,'2026-12-31 12:52:26.506149','team1-one-control-1: joined at 1.33.1','node-done','team1-one-control-1');
CREATE TABLE fleet_servers (
	project TEXT NOT NULL, 
	uid TEXT NOT NULL, 
	sealed BLOB NOT NULL, 
	PRIMARY KEY (project, uid)
);
CREATE TABLE fleet_turns (
	project TEXT NOT NULL, 
	holder TEXT, 
	ends_at DATETIME NOT NULL, 
	is_asked BOOLEAN NOT NULL, 
	PRIMARY KEY (project)
);
CREATE TABLE freed_hosts (
	place TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (place)
);
CREATE TABLE health (
	cluster_uid TEXT NOT NULL, 
	report JSON NOT NULL, 
	turn_ends DATETIME, 
	PRIMARY KEY (cluster_uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE kubeconfigs (
	id TEXT NOT NULL, 
	cluster_uid TEXT NOT NULL, 
	project TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	service_token TEXT, 
	subjects JSON NOT NULL, 
	administrator_as TEXT, 
	role TEXT NOT NULL, 
	namespace TEXT, 
	needs TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	is_issued BOOLEAN NOT NULL, 
	revoked_at DATETIME, 
	revoked_by TEXT, 
	cleared_at DATETIME, 
	trouble TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE machines (
	cluster_uid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	id TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	slot INTEGER NOT NULL, 
	roles JSON NOT NULL, 
	driver TEXT NOT NULL, 
	version TEXT NOT NULL, 
	membership TEXT NOT NULL, 
	imprint JSON NOT NULL, 
	PRIMARY KEY (cluster_uid, name), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
INSERT INTO "machines" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','kept-control-1','7891e660-da48-5167-ade4-d41306e2b544','control',0,'["etcd", "control-plane"]','memory','1.33.2','joined','{}');
INSERT INTO "machines" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','kept-workers-1','9d695869-5b03-5e4b-b6e4-e1093bdc584e','workers',0,'["worker"]','memory','1.33.2','joined','{}');
INSERT INTO "machines" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','kept-workers-2','0ee3bf36-63a2-517b-9423-09cc371e1531','workers',1,'["worker"]','memory','1.33.2','joined','{}');
INSERT INTO "machines" VALUES('0f02c305-fdb3-4f8e-8814-1a0d39a799e4','gone-control-1','175cfd6b-7779-5e3b-817f-3689c0ee27fc','control',0,'["etcd", "control-plane"]','memory','1.33.1','gone','{}');
INSERT INTO "machines" VALUES('a1582388-ab6f-4cc8-bf5e-6545762191cd','team1-one-control-1','bf9d4526-17e9-5099-a860-71e0a640414d','control',0,'["etcd", "control-plane"]','memory','1.33.1','joined','{}');
CREATE TABLE marks (
	cluster_uid TEXT NOT NULL, 
	operation_uid TEXT NOT NULL, 
	PRIMARY KEY (cluster_uid, operation_uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
CREATE TABLE members (
	subject TEXT NOT NULL, 
	project TEXT NOT NULL, 
	roles JSON NOT NULL, 
	PRIMARY KEY (subject, project)
);
INSERT INTO "members" VALUES('group:sre','team1','["operator"]');
CREATE TABLE node_holds (
	cluster_uid TEXT NOT NULL, 
	node TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	PRIMARY KEY (cluster_uid, node), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE operations (
	uid TEXT NOT NULL, 
	cluster_uid TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	title TEXT NOT NULL, 
	workflow_id TEXT, 
	run_id TEXT, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	arguments JSON NOT NULL, 
	draft JSON, 
	revision INTEGER NOT NULL, 
	committed BOOLEAN NOT NULL, 
	queued BOOLEAN NOT NULL, 
	admitted BOOLEAN NOT NULL, 
	unasked BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	progress JSON NOT NULL, 
	trouble TEXT, 
	outcome JSON, 
	error TEXT, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	PRIMARY KEY (uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
INSERT INTO "operations" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee','432ab0df-191a-4c30-8372-0b61a75c48d5',1,'create','Create kept','create/default/kept/1','01a2cc28-7318-7512-9f68-a161b17a602a','root',NULL,NULL,'{"cluster": "kept"}','null',1,1,0,1,0,'succeeded','{"state": "succeeded", "stage": "Cluster kept is ready.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [{"name": "kept-control-1", "step": "joined at 1.33.1", "waitingFor": null, "done": true}, {"name": "kept-workers-2", "step": "joined at 1.33.1", "waitingFor": null, "done": true}, {"name": "kept-workers-1", "step": "joined at 1.33.1", "waitingFor": null, "done": true}], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Cluster kept is ready.", "snapshot": null}',NULL,'2026-12-31 12:52:12.679263','2026-12-31 12:52:14.541081');
INSERT INTO "operations" VALUES('a226926e-93c8-5bea-a92f-bc46a21b646f','432ab0df-191a-4c30-8372-0b61a75c48d5',2,'snapshot','Snapshot kept','snapshot/default/kept/2','01a2cc28-7ce6-742d-8a1c-2e152e00425c','root','before spring','CHG-1','{"reason": "before spring", "ticket": "CHG-1", "cluster": "kept", "name": "good"}','null',1,0,0,1,0,'succeeded','{"state": "succeeded", "stage": "Saved snapshot good (0.9 kB) at {home}/snapshots/default/kept-432ab0df/good.a226926e.snapshot\nIts test restore read back 3 objects.\nA snapshot holds etcd, the cluster''s keys and its spec. The data in volumes is not included, and needs a backup of its own.\nSnapshots are encrypted, and without the recovery key they are lost with this Boatyard. Run `boatyard snapshot key kept --project default`, and keep what it prints somewhere else.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Saved snapshot good (0.9 kB) at {home}/snapshots/default/kept-432ab0df/good.a226926e.snapshot\nIts test restore read back 3 objects.\nA snapshot holds etcd, the cluster''s keys and its spec. The data in volumes is not included, and needs a backup of its own.\nSnapshots are encrypted, and without the recovery key they are lost with this Boatyard. Run `boatyard snapshot key kept --project default`, and keep what it prints somewhere else.", "snapshot": "good"}',NULL,'2026-12-31 12:52:15.194445','2026-12-31 12:52:15.849214');
INSERT INTO "operations" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707','432ab0df-191a-4c30-8372-0b61a75c48d5',3,'upgrade','Upgrade kept to 1.33.2','upgrade/default/kept/3','01a2cc28-833a-7e0e-b4a5-abbfbe3b9d46','root','Rollout spring',NULL,'{"reason": "Rollout spring", "queue": true, "cluster": "kept", "to": "1.33.2"}','null',2,1,0,1,0,'succeeded','{"state": "succeeded", "stage": "Every node of kept runs 1.33.2.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [{"name": "kept-control-1", "step": "upgraded to 1.33.2", "waitingFor": null, "done": true}, {"name": "kept-workers-1", "step": "upgraded to 1.33.2", "waitingFor": null, "done": true}, {"name": "kept-workers-2", "step": "upgraded to 1.33.2", "waitingFor": null, "done": true}], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Every node of kept runs 1.33.2.", "snapshot": null}',NULL,'2026-12-31 12:52:16.797972','2026-12-31 12:52:20.463837');
INSERT INTO "operations" VALUES('21588c86-8bb8-5093-bd08-70c5b93a9c33','432ab0df-191a-4c30-8372-0b61a75c48d5',4,'drain','Drain kept-workers-2','drain/default/kept/4','01a2cc28-95fe-7e26-abf1-8a345cbad3c7','root',NULL,NULL,'{"cluster": "kept", "nodes": ["kept-workers-2"]}','null',2,0,0,1,0,'succeeded','{"state": "succeeded", "stage": "kept-workers-2 is drained, and stays cordoned and out of load balancers until `boatyard uncordon kept kept-workers-2`.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "kept-workers-2 is drained, and stays cordoned and out of load balancers until `boatyard uncordon kept kept-workers-2`.", "snapshot": null}',NULL,'2026-12-31 12:52:21.624431','2026-12-31 12:52:22.140088');
INSERT INTO "operations" VALUES('b293057e-affe-530a-9c33-148f9ede638a','0f02c305-fdb3-4f8e-8814-1a0d39a799e4',1,'create','Create gone','create/default/gone/1','01a2cc28-98c3-7300-b290-fb068a693fe0','root',NULL,NULL,'{"cluster": "gone"}','null',1,1,0,1,0,'succeeded','{"state": "succeeded", "stage": "Cluster gone is ready.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [{"name": "gone-control-1", "step": "joined at 1.33.1", "waitingFor": null, "done": true}], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Cluster gone is ready.", "snapshot": null}',NULL,'2026-12-31 12:52:22.327424','2026-12-31 12:52:23.783721');
INSERT INTO "operations" VALUES('a8437119-b8d5-5205-97a7-4d2a0d9033ad','0f02c305-fdb3-4f8e-8814-1a0d39a799e4',2,'delete','Delete gone','delete/default/gone/2','01a2cc28-9ff7-78dc-9bf3-5234086022d8','root',NULL,NULL,'{"cluster": "gone"}','null',1,0,0,1,0,'succeeded','{"state": "succeeded", "stage": "Cluster gone is deleted.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Cluster gone is deleted.", "snapshot": null}',NULL,'2026-12-31 12:52:24.178596','2026-12-31 12:52:24.988861');
INSERT INTO "operations" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a','a1582388-ab6f-4cc8-bf5e-6545762191cd',1,'create','Create team1-one','create/team1/team1-one/1','01a2cc28-a44d-72b8-8e7a-1f2c499f6981','root',NULL,NULL,'{"cluster": "team1-one", "project": "team1"}','null',1,1,0,1,0,'succeeded','{"state": "succeeded", "stage": "Cluster team1-one is ready.", "waitingFor": null, "gate": null, "gates": [], "decisions": [], "pauseRequested": false, "pausedBecause": null, "nodes": [{"name": "team1-one-control-1", "step": "joined at 1.33.1", "waitingFor": null, "done": true}], "upcoming": [], "stepsLeft": 0, "ignoredSignals": []}',NULL,'{"message": "Cluster team1-one is ready.", "snapshot": null}',NULL,'2026-12-31 12:52:25.273327','2026-12-31 12:52:26.718553');
CREATE TABLE outlooks (
	cluster_uid TEXT NOT NULL, 
	outlook JSON NOT NULL, 
	PRIMARY KEY (cluster_uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE participants (
	rollout_uid TEXT NOT NULL, 
	cluster_uid TEXT NOT NULL, 
	claim TEXT, 
	standing JSON NOT NULL, 
	PRIMARY KEY (rollout_uid, cluster_uid), 
	FOREIGN KEY(rollout_uid) REFERENCES rollouts (uid), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	CONSTRAINT participants_claim UNIQUE (claim)
);
INSERT INTO "participants" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4','432ab0df-191a-4c30-8372-0b61a75c48d5',NULL,'{"uid": "432ab0df-191a-4c30-8372-0b61a75c48d5", "name": "kept", "stage": 0, "stages": [0, 1], "phase": "done", "version": "1.33.2", "target": "1.33.2", "since": "2026-12-31T12:52:21.061620Z", "due": "2026-12-31T12:52:20.969890Z", "attempt": 1, "operation": "21c46f13-8c88-4998-af6a-7143bb9cf707", "workflowId": "upgrade/default/kept/3", "changed": true, "touched": true}');
CREATE TABLE passes (
	digest TEXT NOT NULL, 
	code TEXT, 
	sealed BLOB NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (digest), 
	CONSTRAINT passes_code UNIQUE (code)
);
CREATE TABLE payload_keys (
	id TEXT NOT NULL, 
	sealed BLOB NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE plans (
	operation_uid TEXT NOT NULL, 
	"plan" JSON NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (operation_uid), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
INSERT INTO "plans" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee','{"steps": [{"action": "add", "pool": "control", "nodes": ["kept-control-1"], "version": "1.33.1", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": null, "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}, {"action": "add", "pool": "workers", "nodes": ["kept-workers-1", "kept-workers-2"], "version": "1.33.1", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": true, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": null, "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}], "findings": [], "drift": [], "awaits": null, "remarks": [], "moves": [], "losses": [], "delivers": false}','2026-12-31 12:52:13.138965');
INSERT INTO "plans" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707','{"steps": [{"action": "upgrade", "pool": "control", "nodes": ["kept-control-1"], "version": "1.33.2", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": "Kubernetes changes from 1.33.1 to 1.33.2", "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": "A snapshot is saved and verified first. From here the way back is `boatyard rollback`, which loses all that is written to the cluster after that snapshot.", "duty": null, "addon": null}, {"action": "upgrade", "pool": "workers", "nodes": ["kept-workers-1"], "version": "1.33.2", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": "Kubernetes changes from 1.33.1 to 1.33.2", "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}, {"action": "upgrade", "pool": "workers", "nodes": ["kept-workers-2"], "version": "1.33.2", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": "Kubernetes changes from 1.33.1 to 1.33.2", "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}], "findings": [], "drift": [], "awaits": null, "remarks": [], "moves": [], "losses": [], "delivers": false}','2026-12-31 12:52:17.140856');
INSERT INTO "plans" VALUES('21588c86-8bb8-5093-bd08-70c5b93a9c33','{"steps": [], "findings": [], "drift": [], "awaits": null, "remarks": [], "moves": [], "losses": [], "delivers": false}','2026-12-31 12:52:21.900189');
INSERT INTO "plans" VALUES('b293057e-affe-530a-9c33-148f9ede638a','{"steps": [{"action": "add", "pool": "control", "nodes": ["gone-control-1"], "version": "1.33.1", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": null, "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}], "findings": [], "drift": [], "awaits": null, "remarks": [], "moves": [], "losses": [], "delivers": false}','2026-12-31 12:52:22.698007');
INSERT INTO "plans" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a','{"steps": [{"action": "add", "pool": "control", "nodes": ["team1-one-control-1"], "version": "1.33.1", "canary": false, "drains": false, "settings": [], "unguarded": false, "independent": false, "unfenced": [], "changes": [], "parts": [], "meanwhile": null, "size": null, "ailing": [], "why": null, "succeeds": [], "reboots": false, "runsScript": false, "roster": [], "snapshot": null, "noReturn": null, "duty": null, "addon": null}], "findings": [], "drift": [], "awaits": null, "remarks": [], "moves": [], "losses": [], "delivers": false}','2026-12-31 12:52:25.594874');
CREATE TABLE processes (
	id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	host TEXT NOT NULL, 
	home_id TEXT NOT NULL, 
	master_key TEXT, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE projects (
	name TEXT NOT NULL, 
	description TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "projects" VALUES('default','');
INSERT INTO "projects" VALUES('team1','');
CREATE TABLE registrations (
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	cluster_uid TEXT NOT NULL, 
	has_agent BOOLEAN NOT NULL, 
	entry JSON NOT NULL, 
	PRIMARY KEY ("key"), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE request_counts (
	server TEXT NOT NULL, 
	counts JSON NOT NULL, 
	counted_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (server)
);
CREATE TABLE request_keys (
	uid TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (uid)
);
INSERT INTO "request_keys" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee','8380bc92af5471f97e00ed2cdb1965831be3e202ff1f796a918f91c76a221745','2026-12-31 12:52:12.642725');
INSERT INTO "request_keys" VALUES('a226926e-93c8-5bea-a92f-bc46a21b646f','218c7adab03a3779bc333a2881bba939729f3e846c8eff01f9644e2180c6bbeb','2026-12-31 12:52:15.157402');
INSERT INTO "request_keys" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4','7818132a6af3ef7ed2cb242d13fd95ef78fa0bef7e08b96836d18ce5faf3a46d','2026-12-31 12:52:16.265374');
INSERT INTO "request_keys" VALUES('21588c86-8bb8-5093-bd08-70c5b93a9c33','1596f3a6ebfa3621cde1a0e185aff357445480b9c106074df16956cc7da85078','2026-12-31 12:52:21.602782');
INSERT INTO "request_keys" VALUES('b293057e-affe-530a-9c33-148f9ede638a','187439e31ab21c78205c9bea19ed6405ae311791c10347b944d8e7b76822c6c0','2026-12-31 12:52:22.281358');
INSERT INTO "request_keys" VALUES('a8437119-b8d5-5205-97a7-4d2a0d9033ad','d619de75a9b8b8fa0da7c2e1c79852ffe6db0546f0f69faf51eae9610a635bfe','2026-12-31 12:52:24.170287');
INSERT INTO "request_keys" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a','253697f4e4ed2f288ead70720da456931b098b274223013131804a2c8619d6d7','2026-12-31 12:52:25.240274');
CREATE TABLE revisions (
	cluster_uid TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	operation_uid TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	document JSON NOT NULL, 
	differences JSON NOT NULL, 
	PRIMARY KEY (cluster_uid, number), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
INSERT INTO "revisions" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5',1,'bf466b82-4b6f-5a81-9b5c-261d97c3f0ee','root',NULL,NULL,'{"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "kept", "project": "default", "labels": {"name": "kept", "tier": "gold"}}, "spec": {"provider": "memory", "version": "1.33.1", "credential": null, "config": {}, "pools": [{"name": "control", "roles": ["etcd", "control-plane"], "count": 1, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}, {"name": "workers", "roles": ["worker"], "count": 2, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}], "blueprint": null, "systemComponentsPlacement": {"nodeSelector": {}, "tolerations": [], "daemonSetOverride": {"nodeSelector": {}, "tolerations": []}}, "nodeTimeout": "10m", "cloudTimeout": "6h", "busyTimeout": "1h", "upgrade": {"approval": "none", "approvalTimeout": null, "approvalValidFor": null, "waitForWorkloads": true, "soak": null, "gateTimeout": "10m", "gates": [], "onFailure": "pause", "maxUnavailable": null, "maxSurge": null, "controlPlaneMaxUnavailable": 1, "strategy": "auto"}, "drain": {"timeout": "10m", "gracePeriod": null, "ignoreDaemonSets": true, "deleteEmptyDirData": false, "force": false, "disableEviction": false, "podSelector": null, "skipWaitForDeleteTimeout": null, "pacing": true, "surge": false, "steering": true, "rules": [], "waitForVolumes": true, "loadBalancerDelay": null}, "maintenance": {"timeZone": "UTC", "windows": [], "blackouts": []}, "hooks": [], "notifications": [], "health": {"interval": null, "alarmAfter": "2m"}, "autoscaler": {"paused": false, "interval": "30s", "idleBelowPercent": 50, "idleFor": "10m", "growCooldown": "30s", "shrinkCooldown": "10m", "backoff": "5m"}, "remediation": {"mode": "report", "conditions": [{"type": "Ready", "status": null, "timeout": "5m"}], "startupTimeout": "20m", "maxUnhealthy": "40%", "unhealthyRange": null, "restartTimeout": "2m", "maxAttempts": 3, "backoff": "5m", "leaveToCloud": "1h", "drain": false}, "snapshots": {"folder": null, "s3": null, "schedule": null, "timeZone": "UTC", "keep": null, "keepFor": null, "verify": true, "staleAfter": null}, "deletionProtection": false, "class": null, "variables": {}, "overrides": {"variables": [], "labels": [], "spec": {}}}}','[{"path": "metadata.name", "before": null, "after": "kept"}, {"path": "metadata.labels.name", "before": null, "after": "kept"}, {"path": "metadata.labels.tier", "before": null, "after": "gold"}, {"path": "spec.provider", "before": null, "after": "memory"}, {"path": "spec.version", "before": null, "after": "1.33.1"}, {"path": "spec.pools.control.roles", "before": null, "after": ["etcd", "control-plane"]}, {"path": "spec.pools.control.count", "before": null, "after": 1}, {"path": "spec.pools.workers.roles", "before": null, "after": ["worker"]}, {"path": "spec.pools.workers.count", "before": null, "after": 2}]');
INSERT INTO "revisions" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5',2,'21c46f13-8c88-4998-af6a-7143bb9cf707','root','Rollout spring',NULL,'{"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "kept", "project": "default", "labels": {"name": "kept", "tier": "gold"}}, "spec": {"provider": "memory", "version": "1.33.2", "credential": null, "config": {}, "pools": [{"name": "control", "roles": ["etcd", "control-plane"], "count": 1, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}, {"name": "workers", "roles": ["worker"], "count": 2, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}], "blueprint": null, "systemComponentsPlacement": {"nodeSelector": {}, "tolerations": [], "daemonSetOverride": {"nodeSelector": {}, "tolerations": []}}, "nodeTimeout": "10m", "cloudTimeout": "6h", "busyTimeout": "1h", "upgrade": {"approval": "none", "approvalTimeout": null, "approvalValidFor": null, "waitForWorkloads": true, "soak": null, "gateTimeout": "10m", "gates": [], "onFailure": "pause", "maxUnavailable": null, "maxSurge": null, "controlPlaneMaxUnavailable": 1, "strategy": "auto"}, "drain": {"timeout": "10m", "gracePeriod": null, "ignoreDaemonSets": true, "deleteEmptyDirData": false, "force": false, "disableEviction": false, "podSelector": null, "skipWaitForDeleteTimeout": null, "pacing": true, "surge": false, "steering": true, "rules": [], "waitForVolumes": true, "loadBalancerDelay": null}, "maintenance": {"timeZone": "UTC", "windows": [], "blackouts": []}, "hooks": [], "notifications": [], "health": {"interval": null, "alarmAfter": "2m"}, "autoscaler": {"paused": false, "interval": "30s", "idleBelowPercent": 50, "idleFor": "10m", "growCooldown": "30s", "shrinkCooldown": "10m", "backoff": "5m"}, "remediation": {"mode": "report", "conditions": [{"type": "Ready", "status": null, "timeout": "5m"}], "startupTimeout": "20m", "maxUnhealthy": "40%", "unhealthyRange": null, "restartTimeout": "2m", "maxAttempts": 3, "backoff": "5m", "leaveToCloud": "1h", "drain": false}, "snapshots": {"folder": null, "s3": null, "schedule": null, "timeZone": "UTC", "keep": null, "keepFor": null, "verify": true, "staleAfter": null}, "deletionProtection": false, "class": null, "variables": {}, "overrides": {"variables": [], "labels": [], "spec": {}}}}','[{"path": "spec.version", "before": "1.33.1", "after": "1.33.2"}]');
INSERT INTO "revisions" VALUES('0f02c305-fdb3-4f8e-8814-1a0d39a799e4',1,'b293057e-affe-530a-9c33-148f9ede638a','root',NULL,NULL,'{"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "gone", "project": "default", "labels": {}}, "spec": {"provider": "memory", "version": "1.33.1", "credential": null, "config": {}, "pools": [{"name": "control", "roles": ["etcd", "control-plane"], "count": 1, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}, {"name": "workers", "roles": ["worker"], "count": 0, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}], "blueprint": null, "systemComponentsPlacement": {"nodeSelector": {}, "tolerations": [], "daemonSetOverride": {"nodeSelector": {}, "tolerations": []}}, "nodeTimeout": "10m", "cloudTimeout": "6h", "busyTimeout": "1h", "upgrade": {"approval": "none", "approvalTimeout": null, "approvalValidFor": null, "waitForWorkloads": true, "soak": null, "gateTimeout": "10m", "gates": [], "onFailure": "pause", "maxUnavailable": null, "maxSurge": null, "controlPlaneMaxUnavailable": 1, "strategy": "auto"}, "drain": {"timeout": "10m", "gracePeriod": null, "ignoreDaemonSets": true, "deleteEmptyDirData": false, "force": false, "disableEviction": false, "podSelector": null, "skipWaitForDeleteTimeout": null, "pacing": true, "surge": false, "steering": true, "rules": [], "waitForVolumes": true, "loadBalancerDelay": null}, "maintenance": {"timeZone": "UTC", "windows": [], "blackouts": []}, "hooks": [], "notifications": [], "health": {"interval": null, "alarmAfter": "2m"}, "autoscaler": {"paused": false, "interval": "30s", "idleBelowPercent": 50, "idleFor": "10m", "growCooldown": "30s", "shrinkCooldown": "10m", "backoff": "5m"}, "remediation": {"mode": "report", "conditions": [{"type": "Ready", "status": null, "timeout": "5m"}], "startupTimeout": "20m", "maxUnhealthy": "40%", "unhealthyRange": null, "restartTimeout": "2m", "maxAttempts": 3, "backoff": "5m", "leaveToCloud": "1h", "drain": false}, "snapshots": {"folder": null, "s3": null, "schedule": null, "timeZone": "UTC", "keep": null, "keepFor": null, "verify": true, "staleAfter": null}, "deletionProtection": false, "class": null, "variables": {}, "overrides": {"variables": [], "labels": [], "spec": {}}}}','[{"path": "metadata.name", "before": null, "after": "gone"}, {"path": "spec.provider", "before": null, "after": "memory"}, {"path": "spec.version", "before": null, "after": "1.33.1"}, {"path": "spec.pools.control.roles", "before": null, "after": ["etcd", "control-plane"]}, {"path": "spec.pools.control.count", "before": null, "after": 1}, {"path": "spec.pools.workers.roles", "before": null, "after": ["worker"]}, {"path": "spec.pools.workers.count", "before": null, "after": 0}]');
INSERT INTO "revisions" VALUES('a1582388-ab6f-4cc8-bf5e-6545762191cd',1,'4079aa9b-ec51-56cc-bd8a-6fad98287b9a','root',NULL,NULL,'{"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "team1-one", "project": "team1", "labels": {}}, "spec": {"provider": "memory", "version": "1.33.1", "credential": null, "config": {}, "pools": [{"name": "control", "roles": ["etcd", "control-plane"], "count": 1, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}, {"name": "workers", "roles": ["worker"], "count": 0, "machine": null, "labels": {}, "taints": [], "zones": null, "autoscaling": null, "version": null, "upgrade": {"maxSurge": null, "maxUnavailable": null, "strategy": null, "hold": []}, "remediation": {"mode": null, "conditions": null, "startupTimeout": null, "maxUnhealthy": null, "unhealthyRange": null, "restartTimeout": null, "maxAttempts": null, "backoff": null, "leaveToCloud": null}, "config": {}}], "blueprint": null, "systemComponentsPlacement": {"nodeSelector": {}, "tolerations": [], "daemonSetOverride": {"nodeSelector": {}, "tolerations": []}}, "nodeTimeout": "10m", "cloudTimeout": "6h", "busyTimeout": "1h", "upgrade": {"approval": "none", "approvalTimeout": null, "approvalValidFor": null, "waitForWorkloads": true, "soak": null, "gateTimeout": "10m", "gates": [], "onFailure": "pause", "maxUnavailable": null, "maxSurge": null, "controlPlaneMaxUnavailable": 1, "strategy": "auto"}, "drain": {"timeout": "10m", "gracePeriod": null, "ignoreDaemonSets": true, "deleteEmptyDirData": false, "force": false, "disableEviction": false, "podSelector": null, "skipWaitForDeleteTimeout": null, "pacing": true, "surge": false, "steering": true, "rules": [], "waitForVolumes": true, "loadBalancerDelay": null}, "maintenance": {"timeZone": "UTC", "windows": [], "blackouts": []}, "hooks": [], "notifications": [], "health": {"interval": null, "alarmAfter": "2m"}, "autoscaler": {"paused": false, "interval": "30s", "idleBelowPercent": 50, "idleFor": "10m", "growCooldown": "30s", "shrinkCooldown": "10m", "backoff": "5m"}, "remediation": {"mode": "report", "conditions": [{"type": "Ready", "status": null, "timeout": "5m"}], "startupTimeout": "20m", "maxUnhealthy": "40%", "unhealthyRange": null, "restartTimeout": "2m", "maxAttempts": 3, "backoff": "5m", "leaveToCloud": "1h", "drain": false}, "snapshots": {"folder": null, "s3": null, "schedule": null, "timeZone": "UTC", "keep": null, "keepFor": null, "verify": true, "staleAfter": null}, "deletionProtection": false, "class": null, "variables": {}, "overrides": {"variables": [], "labels": [], "spec": {}}}}','[{"path": "metadata.name", "before": null, "after": "team1-one"}, {"path": "metadata.project", "before": null, "after": "team1"}, {"path": "spec.provider", "before": null, "after": "memory"}, {"path": "spec.version", "before": null, "after": "1.33.1"}, {"path": "spec.pools.control.roles", "before": null, "after": ["etcd", "control-plane"]}, {"path": "spec.pools.control.count", "before": null, "after": 1}, {"path": "spec.pools.workers.roles", "before": null, "after": ["worker"]}, {"path": "spec.pools.workers.count", "before": null, "after": 0}]');
CREATE TABLE rollout_events (
	rollout_uid TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (rollout_uid, number), 
	FOREIGN KEY(rollout_uid) REFERENCES rollouts (uid)
);
INSERT INTO "rollout_events" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4',1,'2026-12-31 12:52:16.562415','Stage canary: kept');
INSERT INTO "rollout_events" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4',2,'2026-12-31 12:52:16.811590','kept: running');
INSERT INTO "rollout_events" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4',3,'2026-12-31 12:52:20.973145','kept: checking');
INSERT INTO "rollout_events" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4',4,'2026-12-31 12:52:21.064865','kept: done');
CREATE TABLE rollouts (
	uid TEXT NOT NULL, 
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	open_name TEXT, 
	number INTEGER NOT NULL, 
	title TEXT NOT NULL, 
	document JSON NOT NULL, 
	script BLOB, 
	workflow_id TEXT NOT NULL, 
	run_id TEXT, 
	tick INTEGER NOT NULL, 
	headway JSON NOT NULL, 
	progress JSON NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT, 
	ticket TEXT, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	PRIMARY KEY (uid), 
	CONSTRAINT rollouts_open_name UNIQUE (project, open_name)
);
INSERT INTO "rollouts" VALUES('2b9f856f-7588-59aa-b8ff-ec3f0484afa4','default','spring',NULL,1,'Kubernetes 1.33.2','{"apiVersion": "boatyard/v1", "kind": "Rollout", "metadata": {"name": "spring"}, "spec": {"to": "1.33.2", "selector": "tier=gold", "stages": [{"name": "canary", "count": 1}, {"name": "rest"}]}}',NULL,'rollout/default/spring/1','01a2cc28-814c-7dea-8ff3-6fafdc0e01e6',8,'{"stage": 1, "orders": 0, "paused": null, "stopped": null, "gate": null, "decisions": [], "ignoredSignals": [], "stagesDoneAt": "2026-12-31T12:52:21.061620Z", "ending": {"state": "succeeded", "message": "Every stage is done.", "atOnce": false}, "outbox": []}','{"state": "succeeded", "stage": "rest", "waitingFor": null, "gate": null, "message": "Every stage is done. Clusters: 1 done.", "counts": {"done": 1}, "clusters": [], "decisions": [], "ignoredSignals": []}','root',NULL,NULL,'2026-12-31 12:52:16.318237','2026-12-31 12:52:21.067882');
CREATE TABLE rule_gates (
	operation_uid TEXT NOT NULL, 
	id TEXT NOT NULL, 
	gate JSON NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (operation_uid, id), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
CREATE TABLE secrets (
	cluster_uid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	sealed BLOB NOT NULL, 
	PRIMARY KEY (cluster_uid, name), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
CREATE TABLE settings (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "settings" VALUES('master-key','59fae138c0a4aeeb8ddb1cf22ecc3ef2ae8f7c815882e4865454b90923c1b1bd');
INSERT INTO "settings" VALUES('request-digest-key','0159fae138c0a4aeeb41fc0449fe260e66fd0af760065d4b9407caf260544b901f7551b2766e322d7f47da5257c0c2ad7cd10ccd15ee0b1feb30725fff1064445a254bb1b357c74db151ab8e9e7b0f8be0fe5e7fc84006ad70c6afeba32e95c7a8c5cc2db5fc5fefca6ecc73544b29c375b5ab09ebb2b1640e79c89524f5e09441ad55fb93a5dd956882ce6115');
INSERT INTO "settings" VALUES('recovery-key/default','0159fae138c0a4aeebc1a06d06a7a9381510edfad1bcb5ec68080141ad3b40c9e06aaffc7f647b51500c1cde1969f54f1cd527217b8907749e2b89aafad24ebb91125dc071b759f7659a1eac7e2ee4836003f6055a3af921b5372e75b977a8120cf6eba9fd4eb111cd08cefe2128993678eabfef030e01cd5bb33c6055c5203748b234df6f5b3f375c30036d737fefa0eddaf00ffd71e28870');
INSERT INTO "settings" VALUES('new-key-at','2026-12-31T12:52:15.559587+00:00');
INSERT INTO "settings" VALUES('recovery-key-seen/4c406bd59757d4fe','yes');
CREATE TABLE shares (
	receiver TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	PRIMARY KEY (receiver, owner, kind, name)
);
CREATE TABLE signals (
	id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	signal TEXT NOT NULL, 
	receipt TEXT, 
	heard_as TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE site_agents (
	id TEXT NOT NULL, 
	site_uid TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	cluster_uid TEXT, 
	operation_uid TEXT, 
	host_name TEXT, 
	token_digest TEXT NOT NULL, 
	key_digest TEXT, 
	expires_at DATETIME NOT NULL, 
	enrolled_at DATETIME, 
	revoked_at DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT site_agents_token UNIQUE (token_digest), 
	CONSTRAINT site_agents_key UNIQUE (key_digest), 
	FOREIGN KEY(site_uid) REFERENCES sites (uid)
);
INSERT INTO "site_agents" VALUES('116e8bccfe47','33c53942-1c84-4bd3-ae41-64679dbd4bf1','host',NULL,NULL,NULL,'59f8ba7681da181a4edb1e24f5d7726a0854bd3b3375a5da9c64bbd23e41c1b2',NULL,'2027-01-01 12:52:10.002094',NULL,NULL);
CREATE TABLE sites (
	uid TEXT NOT NULL, 
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	settings JSON NOT NULL, 
	PRIMARY KEY (uid), 
	CONSTRAINT sites_name UNIQUE (project, name)
);
INSERT INTO "sites" VALUES('33c53942-1c84-4bd3-ae41-64679dbd4bf1','default','site1','{"allow": ["10.20.0.0/24"], "url": null, "image": null, "ca": null, "proxy": null, "noProxy": []}');
CREATE TABLE snapshots (
	cluster_uid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	location TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	credential TEXT, 
	version TEXT, 
	taken_at DATETIME NOT NULL, 
	verified_at DATETIME, 
	keys BIGINT, 
	taken_by TEXT, 
	failure TEXT, 
	caveat TEXT, 
	prune_failure TEXT, 
	origin JSON NOT NULL, 
	PRIMARY KEY (cluster_uid, name), 
	FOREIGN KEY(cluster_uid) REFERENCES clusters (uid)
);
INSERT INTO "snapshots" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','good','{home}/snapshots/default/kept-432ab0df/good.a226926e.snapshot',903,NULL,'1.33.1','2026-12-31 12:52:15.592353','2026-12-31 12:52:15.748930',3,'a226926e-93c8-5bea-a92f-bc46a21b646f',NULL,NULL,NULL,'{"nodes": {"kept-control-1": "1.33.1", "kept-workers-1": "1.33.1", "kept-workers-2": "1.33.1"}, "pools": {"control": "1.33.1", "workers": "1.33.1"}, "operation": null, "hop": null, "goal": null, "rolled": null}');
INSERT INTO "snapshots" VALUES('432ab0df-191a-4c30-8372-0b61a75c48d5','kept-3-before-1.33.2','{home}/snapshots/default/kept-432ab0df/kept-3-before-1.33.2.21c46f13.snapshot',935,NULL,'1.33.1','2026-12-31 12:52:17.798721','2026-12-31 12:52:17.975863',3,'21c46f13-8c88-4998-af6a-7143bb9cf707',NULL,NULL,NULL,'{"nodes": {"kept-control-1": "1.33.1", "kept-workers-1": "1.33.1", "kept-workers-2": "1.33.1"}, "pools": {"control": "1.33.1", "workers": "1.33.1"}, "operation": "21c46f13-8c88-4998-af6a-7143bb9cf707", "hop": "1.33.2", "goal": "1.33.2", "rolled": null}');
CREATE TABLE state_jobs (
	name TEXT NOT NULL, 
	succeeded_at DATETIME, 
	failed_at DATETIME, 
	failure TEXT, 
	PRIMARY KEY (name)
);
CREATE TABLE timings (
	operation_uid TEXT NOT NULL, 
	batch INTEGER NOT NULL, 
	provider TEXT NOT NULL, 
	work TEXT NOT NULL, 
	pool TEXT, 
	seconds DOUBLE NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (operation_uid, batch), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
INSERT INTO "timings" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',1,'memory','add','control',0.377541,'2026-12-31 12:52:13.771043');
INSERT INTO "timings" VALUES('bf466b82-4b6f-5a81-9b5c-261d97c3f0ee',2,'memory','add','workers',0.54934,'2026-12-31 12:52:14.424105');
INSERT INTO "timings" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',1,'memory','upgrade','control',1.352723,'2026-12-31 12:52:18.916008');
INSERT INTO "timings" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',2,'memory','upgrade','workers',0.652219,'2026-12-31 12:52:19.638013');
INSERT INTO "timings" VALUES('21c46f13-8c88-4998-af6a-7143bb9cf707',3,'memory','upgrade','workers',0.570959,'2026-12-31 12:52:20.332070');
INSERT INTO "timings" VALUES('b293057e-affe-530a-9c33-148f9ede638a',1,'memory','add','control',0.541967,'2026-12-31 12:52:23.648161');
INSERT INTO "timings" VALUES('4079aa9b-ec51-56cc-bd8a-6fad98287b9a',1,'memory','add','control',0.542496,'2026-12-31 12:52:26.586836');
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	project TEXT, 
	roles JSON NOT NULL, 
	administrator BOOLEAN NOT NULL, 
	groups JSON NOT NULL, 
	created_by TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	used_at DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('8321814b8263','13046205fe5aee02617381f200ec8acb6e9b4a8e8e9dd10c344af004333eae5a','service','admin','team1','["admin"]',0,'[]','root','2026-12-31 12:52:26.911185','2200-01-01 00:00:00.000000',NULL,'2026-12-31 12:52:26.969396');
INSERT INTO "tokens" VALUES('95cea07b1ba7','06f42a264063f93b33b9acb1df8724fd59aef1ec1aacc1cf6f92013da1746b5c','service','viewer','team1','["viewer"]',0,'[]','root','2026-12-31 12:52:27.259612','2200-01-01 00:00:00.000000',NULL,NULL);
CREATE TABLE tunnels (
	id TEXT NOT NULL, 
	agent_id TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	host TEXT NOT NULL, 
	port INTEGER NOT NULL, 
	sealed BLOB NOT NULL, 
	opened_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(agent_id) REFERENCES site_agents (id)
);
CREATE TABLE work (
	operation_uid TEXT NOT NULL, 
	activity TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	note TEXT, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (operation_uid, activity, attempt), 
	FOREIGN KEY(operation_uid) REFERENCES operations (uid)
);
CREATE INDEX ix_audit_cluster_uid ON audit (cluster_uid);
CREATE INDEX ix_audit_subject ON audit (subject);
CREATE INDEX ix_audit_project ON audit (project);
CREATE INDEX ix_kubeconfigs_cluster_uid ON kubeconfigs (cluster_uid);
CREATE INDEX ix_operations_cluster_uid ON operations (cluster_uid);
CREATE INDEX ix_operations_ended_at ON operations (ended_at);
CREATE INDEX operations_endings ON operations (cluster_uid, ended_at);
CREATE INDEX ix_operations_workflow_id ON operations (workflow_id);
CREATE INDEX ix_deliveries_cluster_uid ON deliveries (cluster_uid);
CREATE INDEX ix_deliveries_subject ON deliveries (subject);
CREATE INDEX ix_deliveries_state ON deliveries (state);
CREATE INDEX ix_signals_target ON signals (target);
COMMIT;
