PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE keys_version ( version_num VARCHAR(32) NOT NULL, CONSTRAINT keys_version_pkc PRIMARY KEY (version_num) );
CREATE TABLE tenants ( tenant BIGINT NOT NULL, master BLOB NOT NULL, identity BLOB NOT NULL, generation BIGINT NOT NULL, previous BLOB NOT NULL, progress VARCHAR NOT NULL, PRIMARY KEY (tenant) );
CREATE TABLE rotations ( generation BIGINT NOT NULL, new_probe BLOB NOT NULL, old_probe BLOB NOT NULL, in_place BOOLEAN NOT NULL, backup VARCHAR NOT NULL, retired BOOLEAN NOT NULL, PRIMARY KEY (generation) );
CREATE TABLE keys ( tenant BIGINT NOT NULL, id VARCHAR NOT NULL, wrapped BLOB NOT NULL, PRIMARY KEY (tenant, id) );
CREATE TABLE pseudonyms ( tenant BIGINT NOT NULL, id VARCHAR NOT NULL, blinded BLOB NOT NULL, PRIMARY KEY (tenant, id) );
CREATE UNIQUE INDEX pseudonyms_by_name ON pseudonyms (tenant, blinded);
CREATE TABLE tombstones ( tenant BIGINT NOT NULL, id VARCHAR NOT NULL, entry BIGINT NOT NULL, signature BLOB NOT NULL, PRIMARY KEY (tenant, id) ) WITHOUT ROWID;
CREATE TABLE checkpoints ( tenant BIGINT NOT NULL, note VARCHAR NOT NULL, PRIMARY KEY (tenant) );
INSERT INTO keys_version VALUES
('1');
INSERT INTO tenants VALUES
(8214195896516415601, seal(root_key(), drawn(6629, 12), drawn(6597, 32), 'master key'), seal(wrapping_key(drawn(6597, 32)), drawn(6641, 12), identity('default', 'memory-ledger/a275ee58c3b520c6', drawn(48, 32), drawn(80, 64)), 'signing key'), 2, x'', '');
INSERT INTO rotations VALUES
(2, x'01218af6c323fba88adaf5ae0d7a699f7a3e18c8695cecf4163b4635a760cb99e2327ce61b08c7f374a4d1a9232dd110df0e17769ecf7cfa4cf95e265d', x'01a660d34424e67dab5337ae44dfc566faac6f24a2a6aa7f364c583133f065f3d1b22d3d2cc49f234dc31da71827e09953ed03ede08b427dd01afe0e12', 0, '20260303T090000Z-9c056463', 1);
INSERT INTO keys VALUES
(8214195896516415601, '948af340ea9a91336f280000', seal(wrapping_key(drawn(6597, 32)), drawn(7325, 12), drawn(178, 64), 'key 948af340ea9a91336f280000')),
(8214195896516415601, '948af340ea9a91336f280001', seal(wrapping_key(drawn(6597, 32)), drawn(7337, 12), drawn(242, 64), 'key 948af340ea9a91336f280001')),
(8214195896516415601, '948af340ea9a91336f280002', seal(wrapping_key(drawn(6597, 32)), drawn(7349, 12), drawn(306, 64), 'key 948af340ea9a91336f280002')),
(8214195896516415601, '948af340ea9a91336f280003', seal(wrapping_key(drawn(6597, 32)), drawn(7361, 12), drawn(370, 64), 'key 948af340ea9a91336f280003')),
(8214195896516415601, 'a126e8e48543ffdf17626a7a', seal(wrapping_key(drawn(6597, 32)), drawn(7385, 12), drawn(506, 64), 'key a126e8e48543ffdf17626a7a')),
(8214195896516415601, '5b83b19e9dfdbec83c740000', seal(wrapping_key(drawn(6597, 32)), drawn(6845, 12), drawn(664, 64), 'key 5b83b19e9dfdbec83c740000')),
(8214195896516415601, '5b83b19e9dfdbec83c740001', seal(wrapping_key(drawn(6597, 32)), drawn(6857, 12), drawn(728, 64), 'key 5b83b19e9dfdbec83c740001')),
(8214195896516415601, '5b83b19e9dfdbec83c740002', seal(wrapping_key(drawn(6597, 32)), drawn(6869, 12), drawn(792, 64), 'key 5b83b19e9dfdbec83c740002')),
(8214195896516415601, '5b83b19e9dfdbec83c740003', seal(wrapping_key(drawn(6597, 32)), drawn(6881, 12), drawn(856, 64), 'key 5b83b19e9dfdbec83c740003')),
(8214195896516415601, '5b83b19e9dfdbec83c740004', seal(wrapping_key(drawn(6597, 32)), drawn(6893, 12), drawn(920, 64), 'key 5b83b19e9dfdbec83c740004')),
(8214195896516415601, '5b83b19e9dfdbec83c740005', seal(wrapping_key(drawn(6597, 32)), drawn(6905, 12), drawn(984, 64), 'key 5b83b19e9dfdbec83c740005')),
(8214195896516415601, '5b83b19e9dfdbec83c740006', seal(wrapping_key(drawn(6597, 32)), drawn(6917, 12), drawn(1048, 64), 'key 5b83b19e9dfdbec83c740006')),
(8214195896516415601, '5b83b19e9dfdbec83c740007', seal(wrapping_key(drawn(6597, 32)), drawn(6929, 12), drawn(1112, 64), 'key 5b83b19e9dfdbec83c740007')),
(8214195896516415601, '51c4662510b2b3674aa50000', seal(wrapping_key(drawn(6597, 32)), drawn(6665, 12), drawn(1450, 64), 'key 51c4662510b2b3674aa50000')),
(8214195896516415601, '51c4662510b2b3674aa50001', seal(wrapping_key(drawn(6597, 32)), drawn(6677, 12), drawn(1514, 64), 'key 51c4662510b2b3674aa50001')),
(8214195896516415601, '51c4662510b2b3674aa50002', seal(wrapping_key(drawn(6597, 32)), drawn(6689, 12), drawn(1578, 64), 'key 51c4662510b2b3674aa50002')),
(8214195896516415601, '51c4662510b2b3674aa50003', seal(wrapping_key(drawn(6597, 32)), drawn(6701, 12), drawn(1642, 64), 'key 51c4662510b2b3674aa50003')),
(8214195896516415601, '51c4662510b2b3674aa50004', seal(wrapping_key(drawn(6597, 32)), drawn(6713, 12), drawn(1706, 64), 'key 51c4662510b2b3674aa50004')),
(8214195896516415601, '51c4662510b2b3674aa50005', seal(wrapping_key(drawn(6597, 32)), drawn(6725, 12), drawn(1770, 64), 'key 51c4662510b2b3674aa50005')),
(8214195896516415601, '51c4662510b2b3674aa50006', seal(wrapping_key(drawn(6597, 32)), drawn(6737, 12), drawn(1834, 64), 'key 51c4662510b2b3674aa50006')),
(8214195896516415601, '51c4662510b2b3674aa50007', seal(wrapping_key(drawn(6597, 32)), drawn(6749, 12), drawn(1898, 64), 'key 51c4662510b2b3674aa50007')),
(8214195896516415601, '51c4662510b2b3674aa50008', seal(wrapping_key(drawn(6597, 32)), drawn(6761, 12), drawn(1962, 64), 'key 51c4662510b2b3674aa50008')),
(8214195896516415601, '51c4662510b2b3674aa50009', zeroblob(93)),
(8214195896516415601, '51c4662510b2b3674aa5000a', seal(wrapping_key(drawn(6597, 32)), drawn(6773, 12), drawn(2090, 64), 'key 51c4662510b2b3674aa5000a')),
(8214195896516415601, '51c4662510b2b3674aa5000b', seal(wrapping_key(drawn(6597, 32)), drawn(6785, 12), drawn(2154, 64), 'key 51c4662510b2b3674aa5000b')),
(8214195896516415601, '51c4662510b2b3674aa5000c', seal(wrapping_key(drawn(6597, 32)), drawn(6797, 12), drawn(2218, 64), 'key 51c4662510b2b3674aa5000c')),
(8214195896516415601, '51c4662510b2b3674aa5000d', seal(wrapping_key(drawn(6597, 32)), drawn(6809, 12), drawn(2282, 64), 'key 51c4662510b2b3674aa5000d')),
(8214195896516415601, '51c4662510b2b3674aa5000e', seal(wrapping_key(drawn(6597, 32)), drawn(6821, 12), drawn(2346, 64), 'key 51c4662510b2b3674aa5000e')),
(8214195896516415601, '51c4662510b2b3674aa5000f', seal(wrapping_key(drawn(6597, 32)), drawn(6833, 12), drawn(2410, 64), 'key 51c4662510b2b3674aa5000f')),
(8214195896516415601, '96b1a979de2f4166e92d634b', seal(wrapping_key(drawn(6597, 32)), drawn(7373, 12), drawn(2882, 64), 'key 96b1a979de2f4166e92d634b')),
(8214195896516415601, '7f482e2bb50d59caad410000', seal(wrapping_key(drawn(6597, 32)), drawn(6953, 12), drawn(3112, 64), 'key 7f482e2bb50d59caad410000')),
(8214195896516415601, '7f482e2bb50d59caad410001', seal(wrapping_key(drawn(6597, 32)), drawn(6965, 12), drawn(3176, 64), 'key 7f482e2bb50d59caad410001')),
(8214195896516415601, '7f482e2bb50d59caad410002', seal(wrapping_key(drawn(6597, 32)), drawn(6977, 12), drawn(3240, 64), 'key 7f482e2bb50d59caad410002')),
(8214195896516415601, '7f482e2bb50d59caad410003', seal(wrapping_key(drawn(6597, 32)), drawn(6989, 12), drawn(3304, 64), 'key 7f482e2bb50d59caad410003')),
(8214195896516415601, '7f482e2bb50d59caad410004', seal(wrapping_key(drawn(6597, 32)), drawn(7001, 12), drawn(3368, 64), 'key 7f482e2bb50d59caad410004')),
(8214195896516415601, '7f482e2bb50d59caad410005', seal(wrapping_key(drawn(6597, 32)), drawn(7013, 12), drawn(3432, 64), 'key 7f482e2bb50d59caad410005')),
(8214195896516415601, '7f482e2bb50d59caad410006', seal(wrapping_key(drawn(6597, 32)), drawn(7025, 12), drawn(3496, 64), 'key 7f482e2bb50d59caad410006')),
(8214195896516415601, '7f482e2bb50d59caad410007', seal(wrapping_key(drawn(6597, 32)), drawn(7037, 12), drawn(3560, 64), 'key 7f482e2bb50d59caad410007')),
(8214195896516415601, '7f482e2bb50d59caad410008', seal(wrapping_key(drawn(6597, 32)), drawn(7049, 12), drawn(3624, 64), 'key 7f482e2bb50d59caad410008')),
(8214195896516415601, '7f482e2bb50d59caad410009', seal(wrapping_key(drawn(6597, 32)), drawn(7061, 12), drawn(3688, 64), 'key 7f482e2bb50d59caad410009')),
(8214195896516415601, '7f482e2bb50d59caad41000a', seal(wrapping_key(drawn(6597, 32)), drawn(7073, 12), drawn(3752, 64), 'key 7f482e2bb50d59caad41000a')),
(8214195896516415601, '7f482e2bb50d59caad41000b', zeroblob(93)),
(8214195896516415601, '7f482e2bb50d59caad41000c', seal(wrapping_key(drawn(6597, 32)), drawn(7085, 12), drawn(3880, 64), 'key 7f482e2bb50d59caad41000c')),
(8214195896516415601, '7f482e2bb50d59caad41000d', seal(wrapping_key(drawn(6597, 32)), drawn(7097, 12), drawn(3944, 64), 'key 7f482e2bb50d59caad41000d')),
(8214195896516415601, '7f482e2bb50d59caad41000e', zeroblob(93)),
(8214195896516415601, '7f482e2bb50d59caad41000f', seal(wrapping_key(drawn(6597, 32)), drawn(7121, 12), drawn(4072, 64), 'key 7f482e2bb50d59caad41000f')),
(8214195896516415601, '7f482e2bb50d59caad410010', seal(wrapping_key(drawn(6597, 32)), drawn(7133, 12), drawn(4136, 64), 'key 7f482e2bb50d59caad410010')),
(8214195896516415601, '7f482e2bb50d59caad410011', seal(wrapping_key(drawn(6597, 32)), drawn(7145, 12), drawn(4200, 64), 'key 7f482e2bb50d59caad410011')),
(8214195896516415601, '7f482e2bb50d59caad410012', seal(wrapping_key(drawn(6597, 32)), drawn(7157, 12), drawn(4264, 64), 'key 7f482e2bb50d59caad410012')),
(8214195896516415601, '7f482e2bb50d59caad410013', seal(wrapping_key(drawn(6597, 32)), drawn(7169, 12), drawn(4328, 64), 'key 7f482e2bb50d59caad410013')),
(8214195896516415601, '7f482e2bb50d59caad410014', seal(wrapping_key(drawn(6597, 32)), drawn(7181, 12), drawn(4392, 64), 'key 7f482e2bb50d59caad410014')),
(8214195896516415601, '7f482e2bb50d59caad410015', seal(wrapping_key(drawn(6597, 32)), drawn(7193, 12), drawn(4456, 64), 'key 7f482e2bb50d59caad410015')),
(8214195896516415601, '7f482e2bb50d59caad410016', seal(wrapping_key(drawn(6597, 32)), drawn(7205, 12), drawn(4520, 64), 'key 7f482e2bb50d59caad410016')),
(8214195896516415601, '7f482e2bb50d59caad410017', seal(wrapping_key(drawn(6597, 32)), drawn(7217, 12), drawn(4584, 64), 'key 7f482e2bb50d59caad410017')),
(8214195896516415601, '7f482e2bb50d59caad410018', seal(wrapping_key(drawn(6597, 32)), drawn(7229, 12), drawn(4648, 64), 'key 7f482e2bb50d59caad410018')),
(8214195896516415601, '7f482e2bb50d59caad410019', seal(wrapping_key(drawn(6597, 32)), drawn(7241, 12), drawn(4712, 64), 'key 7f482e2bb50d59caad410019')),
(8214195896516415601, '7f482e2bb50d59caad41001a', seal(wrapping_key(drawn(6597, 32)), drawn(7253, 12), drawn(4776, 64), 'key 7f482e2bb50d59caad41001a')),
(8214195896516415601, '7f482e2bb50d59caad41001b', seal(wrapping_key(drawn(6597, 32)), drawn(7265, 12), drawn(4840, 64), 'key 7f482e2bb50d59caad41001b')),
(8214195896516415601, '7f482e2bb50d59caad41001c', seal(wrapping_key(drawn(6597, 32)), drawn(7277, 12), drawn(4904, 64), 'key 7f482e2bb50d59caad41001c')),
(8214195896516415601, '7f482e2bb50d59caad41001d', seal(wrapping_key(drawn(6597, 32)), drawn(7289, 12), drawn(4968, 64), 'key 7f482e2bb50d59caad41001d')),
(8214195896516415601, '7f482e2bb50d59caad41001e', seal(wrapping_key(drawn(6597, 32)), drawn(7301, 12), drawn(5032, 64), 'key 7f482e2bb50d59caad41001e')),
(8214195896516415601, '7f482e2bb50d59caad41001f', seal(wrapping_key(drawn(6597, 32)), drawn(7313, 12), drawn(5096, 64), 'key 7f482e2bb50d59caad41001f')),
(8214195896516415601, '328a97da580b0161c010dbcc', seal(wrapping_key(drawn(6597, 32)), drawn(6653, 12), drawn(5580, 64), 'key 328a97da580b0161c010dbcc')),
(8214195896516415601, '1e5babc5a1bd13ee24847d7c', zeroblob(93)),
(8214195896516415601, 'b09c20537314f9839af13b1e', seal(wrapping_key(drawn(6597, 32)), drawn(7397, 12), drawn(5984, 64), 'key b09c20537314f9839af13b1e')),
(8214195896516415601, '767b7704e114686a250a90fa', seal(wrapping_key(drawn(6597, 32)), drawn(6941, 12), drawn(6108, 64), 'key 767b7704e114686a250a90fa')),
(8214195896516415601, 'f21a2eeaf57a24315cdafc2f', zeroblob(93)),
(8214195896516415601, '41d673cfa066b58312b00000', seal(wrapping_key(drawn(6597, 32)), drawn(7794, 12), drawn(7538, 64), 'key 41d673cfa066b58312b00000')),
(8214195896516415601, '41d673cfa066b58312b00001', seal(wrapping_key(drawn(6597, 32)), drawn(7806, 12), drawn(7602, 64), 'key 41d673cfa066b58312b00001')),
(8214195896516415601, '41d673cfa066b58312b00002', seal(wrapping_key(drawn(6597, 32)), drawn(7818, 12), drawn(7666, 64), 'key 41d673cfa066b58312b00002')),
(8214195896516415601, '41d673cfa066b58312b00003', seal(wrapping_key(drawn(6597, 32)), drawn(7830, 12), drawn(7730, 64), 'key 41d673cfa066b58312b00003')),
(8214195896516415601, '0dd26567d22dca5141285b9c', seal(wrapping_key(drawn(6597, 32)), drawn(7946, 12), drawn(7882, 64), 'key 0dd26567d22dca5141285b9c')),
(8214195896516415601, '76ef4f98951d13dccc400000', seal(wrapping_key(drawn(6597, 32)), drawn(8224, 12), drawn(7968, 64), 'key 76ef4f98951d13dccc400000')),
(8214195896516415601, '76ef4f98951d13dccc400001', seal(wrapping_key(drawn(6597, 32)), drawn(8236, 12), drawn(8032, 64), 'key 76ef4f98951d13dccc400001')),
(8214195896516415601, '76ef4f98951d13dccc400002', seal(wrapping_key(drawn(6597, 32)), drawn(8248, 12), drawn(8096, 64), 'key 76ef4f98951d13dccc400002')),
(8214195896516415601, '76ef4f98951d13dccc400003', seal(wrapping_key(drawn(6597, 32)), drawn(8260, 12), drawn(8160, 64), 'key 76ef4f98951d13dccc400003'));
INSERT INTO pseudonyms VALUES
(8214195896516415601, 'a126e8e48543ffdf17626a7a', x'e6d7bfb779496e6a9a14531237681cfeb27b0a5ad867ca78c6e0c40388fd60c24fb874952d2eb7e9bda653fea13fe4e4'),
(8214195896516415601, '96b1a979de2f4166e92d634b', x'3cf7ef998b6487c0149d5b25cd7d806e25b3f93152c428c4d7bad22ee0a10d9045e1e2bd9a2a8eb8ccfa665a2377e70a'),
(8214195896516415601, '328a97da580b0161c010dbcc', x'acca0389593c06d0234fecea713a42315595d449ae1500e340423bdbb2122892f1e3fbcc87916802fc273de03bd83b8b'),
(8214195896516415601, '1e5babc5a1bd13ee24847d7c', x'822c9d7e0e6ac0fa032c127bbd40b54859f7b6aee5255d942fc5defedcefb2ca6a1e35e8c474bb641c732e17204fe910'),
(8214195896516415601, 'b09c20537314f9839af13b1e', x'5ff1135125181696d56656e0f2073a976b4b8faf1a7fee0526e1b215fcbef6160b7b3b1ef595f2263df8332426cc883a'),
(8214195896516415601, '767b7704e114686a250a90fa', x'd50a51eb19f75e13f609213f9e07eae3fec2d9be5b64e1551edaf5eab9d37a7264f34adb6d46b23dea1a7fbee0c3516c'),
(8214195896516415601, 'f21a2eeaf57a24315cdafc2f', x'7bfb6e432eb75f1e1d16023c6b04adbdd0f5d331ecff21d3e324537156f1a32b107436a05fedeb8872041439ca2f0e69'),
(8214195896516415601, '0dd26567d22dca5141285b9c', x'5cb5accc1293676c2ceaf206af8c92807835d989441e6c7312d90a0c9f6d0feafafc8a385d129a6f9c6698f22b3cd183');
INSERT INTO tombstones VALUES
(8214195896516415601, '1e5babc5a1bd13ee24847d7c', 48, x'76e8fbc89a8250747e7533c829b4d937775c143260feb5647b8927b4fa3229aadcac562066eece84180cad247451b4a691cc1d67c22c9b72b2bfd885d2b8d409'),
(8214195896516415601, '51c4662510b2b3674aa50009', 55, x'63c42804256ae5e0fc6eb38e3d85dffbf07cb4426356cdfc0d93d6ceb42bcf4d39e424178ceeb36f8a9ebfba8e26398748b2c52cb8a34d67a09d14c03ead8203'),
(8214195896516415601, '7f482e2bb50d59caad41000b', 48, x'db6dc5ed490bb0854227ea828d69c1f7cf0cf6feb720cc68afefaaba1300c2184661818b52092b247af1088f4fe9a11bde282af928b0060d3ab8204e8a4cb20a'),
(8214195896516415601, '7f482e2bb50d59caad41000e', 57, x'745caa93a3615d501ce1bf045385160d571fbff9a4ba95f7dcdebe7a1b165eb5ab98fc94d50fafaa3f79057cb0f6c59ea6332a3ca329ca480fd15ffd3f29610d'),
(8214195896516415601, 'f21a2eeaf57a24315cdafc2f', 57, x'87c3eabe69d307ca796b9452c70d55e1e3df44a9ff1ffbd1b78b6e9ff11c3a2881014ef3152dfaddad69f90a29ec5f84e0f366e994d364acfa47025623b8370b');
INSERT INTO checkpoints VALUES
(8214195896516415601, 'memory-ledger/a275ee58c3b520c6/restore-b8483e7d05120b5e
64
zrmf2ahJMV1NgfsWaIdD2mxLRlGNoRf+u3uRuOwZnaQ=

— memory-ledger/a275ee58c3b520c6 P2Sr+QCS6ZrCdEQt1IwWUWVGDgRRfzYJw8G6xUOsCRdr4zNUwQ+yByIkjhGGtNkVlQwQl4kXSF46xzDoVMwfhmH7WwU=
');
COMMIT;
