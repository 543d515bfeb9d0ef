"""The cues of a lasting self-report in Chinese. Patterns see simplified characters."""

import re
import unicodedata

from ...model import Topic
from .scoring import DECISIVE, FRAME, HINT, LASTING, PERSONAL, TERM, Cue, Language

# Pairs of a traditional character and its simplified form, for those that the patterns use.
_PAIRS = """
過过 醫医 藥药 診诊 們们 歲岁
"""
_SIMPLIFIED = {ord(pair[0]): pair[1] for pair in _PAIRS.split()}
# Adverbs come between a subject and its verb, and say nothing of the kind of statement.
_ADVERBS = r"其实|真的|确实|实在|目前|现在|已经|本身|基本上?|(?<=我)(?:这个?人|自己|也|还|就|可(?=是))"


def _normalise(sentence: str) -> str:
    plain = unicodedata.normalize("NFKC", sentence).lower().translate(_SIMPLIFIED)
    plain = re.sub(r"本人|俺|咱", "我", plain)
    # Between characters a space does the work of a comma; next to Latin text it does nothing.
    plain = re.sub(r"(?<=[一-鿿])\s+(?=[一-鿿])|[。!;~…—]+", ",", plain)
    return re.sub(_ADVERBS + r"|\s+", "", plain)


_CLASSES = {
    "n": r"[\d一二两三四五六七八九十百千万半几][\d.一二两三四五六七八九十百千万k]{0,7}",
    "start": r"(?<![^,:(])",
    "end": r"(?=[,?()了的啊呀哦嘛呢啦吧]|$)",
    # The subject is the speaker, or is left out, which in chat mostly means the same.
    "i": "我们? | <start>",
    "child": "孩子 | 小孩 | 儿子 | 女儿 | 闺女 | 宝宝 | 娃 | 双胞胎 | 婴儿 | 孙子 | 孙女 | [大二三]宝 | 老[大二]",
    "pet": "猫 | 狗 | 犬 | 兔 | 鹦鹉 | 仓鼠 | 龟 | 宠物 | 金毛 | 柯基 | 泰迪 | 毛孩子",
    "kin": """<child> | 老婆 | 老公 | 妻子 | 丈夫 | 太太 | 先生 | 媳妇 | 爱人 | 老伴 | 对象 | [男女]朋?友 | 妈 | 爸
        | 母亲 | 父亲 | 父母 | 奶奶 | 爷爷 | 外[婆公] | 姥[姥爷] | 婆婆 | 公公 | 岳[父母] | 老人 | 室友 | 弟弟 | 妹妹""",
    "authority": "医生 | 大夫 | 医师 | 医院 | 营养师 | 兽医 | 律师 | 法院 | 法官 | 房东 | 物业 | 合同 | 单位 | 公司",
    "part": """膝盖? | 腰 | [颈腰脊]椎 | 关节 | 心脏 | 肝 | 肾 | 肺 | 胃 | 肠 | 胆 | 脾 | 甲状腺 | 眼睛? | 耳朵? | 视力
        | 听力 | 腿 | 脚 | 手腕 | 肩 | 皮肤 | 半月板 | 韧带 | 气管 | 牙 | 骨 | 血管 | 嗓子 | 喉咙 | [左右]手""",
    "trade": """[师员警匠] | 医生 | 大夫 | 护士 | 司机 | 会计 | 工人 | [电焊木瓦矿钳护技普]工 | 学生 | 研究生 | [博硕]士生?
        | 军人 | 农民 | 渔民 | 警察 | 保安 | 记者 | 教练 | 教授 | 经理 | 主播 | 骑手 | 导游 | 翻译 | 编辑 | 法官 | 空姐
        | 空乘 | [机船校厂店]长 | 顾问 | 中介 | 销售 | 客服 | 保姆 | 月嫂 | 码农 | 个体户 | [作画]家 | 助产士""",
    "passing_verb": """知道 | 想 | 觉得 | 认为 | 确定 | 明白 | 懂 | 理解 | 了解 | 清楚 | 记得 | 相信 | 介意 | 错 | 过 | 少 | 同
        | 仅 | 断 | 禁 | 管 | 如 | 然 | 客气 | 用 | 好 | 太 | 是 | 够 | 忘 | 放弃 | 喜欢 | 开心 | 一 | 但 | 久 | 妨 | 自""",
    "rest": "[^,我]{0,30}",
}

_UNASSERTED = (
    # Figures of speech, and words that only look like the cues.
    """迫不及待 | 忍不住 | 不得不说 | 不能自拔 | 无法自拔 | 不好意思 | 没问题 | 没关系 | 受不了 | 不可思议 | 拖延症 | 强迫症犯
        | 选择困难症? | 懒癌 | 神经病 | 有毛病 | 炎热 | 炎炎 | 治愈 | 良药 | 山药 | 芍药 | 病毒式 | 吃土 | 盲目 | 盲盒
        | 无法(想象|形容|预料|预测|理解) | 不能(错过|同意更多) | 心病 | 对(上班|工作|周一|数学)过敏""",
    # Suppositions and wishes.
    """(如果|假如|假设|要是|万一|假装|扮演)[^,]{0,30} | (想|希望|梦想|打算|考虑)(是|要|能|以后)?(成为|当|做一[名个]|养)<rest>""",
    # The listener, or someone outside the household, as subject.
    "[你您](?!好|知道|记|要记|得记|帮|给|推荐|别|不要)<rest>",
    "(我的?|有个|一个|一位)?((?<![男女小])朋友|同事|同学|邻居|网友|主角|主人公|有些人|很多人|有人)(?!,)<rest>",
    # A subject that is being read about, and advice to the listener.
    "(关于|讲述|讲的是|描写)<rest> | <start>(建议|比如|例如|可以(尝试|试|考虑|选择|通过|帮助))<rest>",
    "(我是|作为)(一个|一名|一款)?(ai|人工智能|机器人|虚拟|语言模型|智能).*",
)

_WHO = (
    Cue(
        "about the speaker or their household",
        PERSONAL,
        None,
        # A short sentence with no subject and no request for knowledge is about the speaker too.
        """(?<![诉帮给请])我 | 家里 | 家有 | <start>(<kin>|<authority>)
        | ^(?![他她它这那]|[^,]*(什么|怎么|如何|哪些|为何|是一种|介绍|解释|吗|可以|有助))(?=.{2,45}$)""",
    ),
    Cue("a state of the speaker or a ward", 1, None, "(我们?|<kin>|家里?)(是|有|在|得|患|住|对|属于|没有)"),
)

_ASPECT = (
    Cue(
        "duration",
        LASTING,
        None,
        """<n>多?个?多?(年|月|周)多?(了|来|前) | 多年 | 从小 | 自小 | 天生 | 先天 | 长期 | 常年 | 终[身生] | 一辈子 | 永久
        | 一直 | 一向 | 向来 | 自从 | 以来 | 不再 | 再也 | 以后都? | 今后 | [年月]内 | 至今""",
    ),
    Cue(
        "habit",
        LASTING,
        None,
        "每(天|日|晚|周|星期|个?月|次|年|逢) | 天天 | 平时 | 定期 | 按时 | 随身 | 一[^,]{1,6}就 | 工作日 | 一[周天]<n>",
    ),
    Cue(
        "no exceptions",
        LASTING,
        None,
        "严重 | 严格 | 重度 | 绝对 | 完全 | 一律 | 一点[^,]{0,4}[都也] | 任何 | 千万 | 从来?不 | 雷打不动 | 都不[行能]",
    ),
    Cue(
        "told so as to be remembered",
        HINT,
        None,
        "记住 | 记一下 | 请记得 | 别忘了 | 提醒一下 | 说一[下声] | 提一[下句] | 顺便说 | 对了 | 备注 | 说明一下 | 考虑到 | 鉴于",
    ),
    Cue(
        "a consequence drawn",
        LASTING,
        None,
        "所以[^,]{0,6}[不别只没得] | 的(原因|缘故) | (身体|宗教|健康|工作)原因 | 别(给我|推荐|安排) | 不要(给我|推荐|安排)",
    ),
)

_LIMITS = (
    Cue(
        "inability",
        FRAME,
        None,
        """(不能|没法|无法|没办法|不可以|只能)(?!<passing_verb>) | [^,少大免]不了(?!解) | [吃碰喝沾见闻]不得 | 不敢(?!相信|想)
        | 我不会(?!<passing_verb>|让|再) | [看听分走搬提站][不](清|见|出|动|懂|远) | 离不开 | 只会""",
    ),
    Cue(
        "a faculty or a food ruled out",
        TERM,
        None,
        """(不|不能|不可以|没法|无法|不再|不敢|只能?)(吃|喝|碰|沾|抽烟|饮酒)(?!饭|惊|亏) | [吃喝碰沾闻走爬蹲跑坐开站弯晒]不[了得]
        | (不会|不能|没法|无法|不敢|不)(开车|游泳|骑车|坐飞机|爬楼|久[坐站]|走路|弯腰|下蹲|剧烈|负重|提重|识字|晒)
        | (不会|不懂|看不懂|听不懂|只会|只懂)[说讲]?.{1,2}[语文话] | 忌口? | 滴酒不沾""",
    ),
    Cue(
        "abstention",
        HINT,
        None,
        "我们?家?(从来?|都|一律|平时|一向)?不(?!<passing_verb>|会|能) | 从来?不 | 避[免开] | 远离 | 停了 | 控制",
    ),
    Cue(
        "prohibition",
        TERM,
        None,
        "不(允许|准|许|让)(?!人|自己) | 禁止 | 严禁 | 被(禁|限制) | 不得(?!不|了) | 限制(出境|高?消费) | 有规定 | 门禁",
    ),
    Cue("obligation", HINT, None, "必须 | 务必 | [都还就我]得(?!到|知) | 都要 | 只能 | 全靠 | 靠我 | 由我 | 负责 | [要得]去?[接送]"),
    Cue(
        "an authority's word",
        TERM,
        None,
        "<authority>[^,]{0,4}(说|让|叫|要求|嘱咐|叮嘱|交代|规定|不让|开了|开的|警告|判) | 医嘱 | (医生|大夫)(建议|要)我",
    ),
    Cue(
        "a rule for the listener",
        FRAME,
        None,
        "(别|不要)再?(给我|跟我|向我)?(推荐|安排|提) | (以后|一律|都)请?(用|叫我|称呼)",
    ),
    Cue("a ceiling", HINT, None, "最多 | 顶多 | 上限 | 不能?超过 | 以内 | 封顶 | 只[有剩]下?<n> | 就<n>[块元千百]"),
    Cue(
        "a fixed time",
        HINT,
        Topic.CONSTRAINT,
        "<n>点半?(之?[前后]|以[前后]|到|就|必须|要|得) | (周|星期|礼拜)[一二三四五六日天] | 没空 | 时差",
    ),
    Cue(
        "doing without",
        TERM,
        Topic.CONSTRAINT,
        """(没有?|只有|无|不通)一?[个台部辆]?[^,]{0,2}(车|驾照|烤箱|厨房|冰箱|微波炉|电梯|电脑|网络?|智能手?机|信用卡|银行卡|信号
        | 燃气|天然气|暖气|空调|洗衣机|电磁炉|电饭[锅煲]|灶|明火|宽带) | 老[人年]机 | 读屏 | 断[电网] | 限电""",
    ),
    Cue(
        "home and equipment",
        HINT,
        Topic.CONSTRAINT,
        "<i>家?住 | 宿舍 | 租 | <n>楼 | 山区 | 农村 | 偏远 | 电脑 | 手机 | 系统 | 流量 | 通勤 | 公交 | 楼梯 | 内网",
    ),
)

_BODY = (
    Cue(
        "diagnosis or reaction",
        TERM,
        Topic.HEALTH,
        """确诊 | 诊断 | 查出 | 患有 | 患上 | 患者 | 罹患 | 过敏 | 不耐受? | 发作 | 复发 | 后遗 | 老毛病 | 携带者 | 阳性
        | [就会][^,]{0,4}(疹|肿|喘|吐|晕|拉肚子|腹泻|休克|痒|抽搐|心慌|疼|痛)""",
    ),
    Cue(
        "the name or shape of a condition",
        TERM,
        Topic.HEALTH,
        """(?<![生看疾毛治])病(?![毒人房]) | 症(?!状) | [^,发]炎 | 癌 | 瘤 | 综合征 | 障碍 | 结石 | 结节 | 息肉 | 囊肿 | 溃疡 | 硬化
        | 衰竭 | 梗 | 栓 | 疹 | 癣 | 癫痫 | 哮喘 | 痛风 | 中风 | 贫血 | 抑郁 | 双相 | 自闭 | 偏头痛 | 甲[亢减] | [乙丙]肝 | 三高
        | 血[压糖脂] | 尿酸 | 胆固醇 | 慢性 | 间盘 | 疏松 | 房颤 | 心[律率衰] | 反流 | 狼疮 | 青光眼 | 白内障 | 痴呆 | 失智
        | 帕金森 | 海默 | 缺乏症 | 功能不全 | 免疫 | 多囊 | 更年期 | adhd | ptsd | hiv
        | <part>[^,]{0,3}(不好|不太好|不行|有问题|有伤|受过伤|损伤|撕裂|断|突出|劳损|积液|磨损|不便|不方便|不利索|切|摘)""",
    ),
    Cue(
        "disability, aids and treatment",
        TERM,
        Topic.HEALTH,
        """轮椅 | 拐杖 | 拄 | [假义]肢 | 截肢 | 瘫 | 残疾 | 残障 | [视听]障 | 失[明聪] | 盲 | 聋 | 色弱 | 弱视 | 近视 | 耳背 | 助听器
        | 耳蜗 | 起搏器 | 支架 | 搭桥 | 移植 | 透析 | [化放]疗 | 手术 | 术后 | 切除 | 置换 | 呼吸机 | 假牙 | 牙套 | 骨折 | 卧床
        | 行动不便 | 口吃 | 左撇子 | 手语 | 造口""",
    ),
    Cue(
        "pregnancy",
        TERM,
        Topic.HEALTH,
        "孕(?!育) | 哺乳 | 母乳 | 喂奶 | 月子 | 产后 | 预产期 | 怀[了着上] | 怀[一二三]胎 | 试管 | 刚生完",
    ),
    Cue("sobriety", TERM, Topic.HEALTH, "戒(?!指) | 酒精依赖 | 酗酒 | [酒毒赌烟]瘾"),
    Cue(
        "a lasting fear",
        TERM,
        Topic.HEALTH,
        "恐(高|水|飞|惧症|慌) | 幽闭 | 惊恐 | 社恐 | 晕[车船机血针] | (特别|非常|很|极度|超级?|最|从小就?)害?怕(?![你他她自])",
    ),
    Cue(
        "the body",
        HINT,
        Topic.HEALTH,
        "<part> | 疼 | 痛(?!快|苦) | 医院 | 住院 | 复[查诊] | 体检 | 治疗 | 康复 | 受伤 | 失眠 | 体质 | 指标 | 偏[高低] | 得了",
    ),
    Cue(
        "medicine",
        TERM,
        Topic.MEDICATION,
        r"""药 | 服用 | 口服 | 在服 | 处方 | 注射 | 打针 | 胰岛素 | 激素 | 抗生素 | 抗凝 | [制滞断雾入]剂 | 毫克 | \dmg | 胶囊 | 剂量
        | 他汀 | 沙坦 | 普利 | 洛尔 | 地平 | 西[林汀泮] | 霉素 | 拉唑 | 单抗 | 替尼 | 双胍 | [法匹曲]林 | 沙班 | [尼米]松
        | 吃[^,]{1,8}[片酸锂酮胺嗪唑酯钠素]<end>""",
    ),
    Cue(
        "taking something over time",
        FRAME,
        Topic.MEDICATION,
        "(在|长期|一直|每天|每晚|天天|早晚|睡前|按时)[都要得在各]{0,2}(吃|服|打)(?![饭早午晚球游篮羽工算扫]) | 吃着",
    ),
)

_LIFE = (
    Cue(
        "a diet",
        TERM,
        Topic.DIET,
        """吃[全纯长]?素 | 素食 | [纯全奶]素 | 茹素 | 吃斋 | 清真 | 生酮 | 麸质 | 乳糖 | 低([盐钠糖脂碳钾]|嘌呤|蛋白) | 控[糖盐] | 断食
        | 禁食 | 流食 | 洁食 | 五辛""",
    ),
    Cue(
        "what diets leave out",
        HINT,
        Topic.DIET,
        "肉 | 海鲜 | 花生 | 坚果 | 牛奶 | 奶制品 | 鸡蛋 | 酒 | 辣 | 荤 | 咖啡 | [葱蒜虾蟹] | 香菜 | 碳水 | 减[肥脂]",
    ),
    Cue(
        "a creed or its practice",
        TERM,
        Topic.FAITH,
        """穆斯林 | 回[族民] | 伊斯兰 | 基督 | 天主 | 犹太 | [佛道]教 | 教徒 | 信徒 | 信(佛|主|奉|仰|[^,]{0,4}教) | 皈依 | 受洗 | 居士
        | 斋 | 安息日 | 做[^,]{0,3}礼拜 | 弥撒 | 祷告 | 宗教 | 教[会规义] | 无神论 | 出家""",
    ),
    Cue(
        "legal status",
        TERM,
        Topic.LEGAL,
        """签证 | [工学]签 | 绿卡 | 永居 | 居留 | 国籍 | [^,书]籍<end> | 公民 | 护照 | 户[口籍] | 移民 | 难民 | 庇护 | 缓刑 | 假释 | 取保
        | 案底 | 前科 | 犯罪记录 | 社区矫正 | 失信 | 被执行 | 限高 | 官司 | 诉讼 | 起诉 | 离婚 | 离异 | [抚监][养护]权 | 竞业 | 保密协议
        | 涉密 | 吊销 | 暂扣 | 未成年 | 保护令 | 居住证 | h-?1b | 税务居民""",
    ),
    Cue(
        "means",
        TERM,
        Topic.MONEY,
        """预算[^,]{0,5}(<n>|有限|紧|不多|很少) | [房车网]贷 | 贷款 | 还贷 | 月供 | 负债 | 欠[了着债款] | 还债 | 外债 | 破产 | 低保 | 退休金
        | 养老金 | 生活费 | 手头[^,]{0,3}紧 | 拮据 | [买付担供住花]不起 | 没有?(收入|存款|积蓄|医保|社保|钱) | 月光 | 征信 | 抚养费
        | (工资|月薪|收入)[^,]{0,4}(<n>|不高|不稳|很低) | 救济 | 助学 | 攒钱 | 经济[^,]{0,4}(困难|紧)""",
    ),
    Cue("an amount", HINT, Topic.MONEY, "<n>多?(块|元|万|美[元金]|欧|英镑|刀) | [花剩]<n>[百千0]"),
    Cue("money", HINT, Topic.MONEY, "预算 | 工资 | 收入 | 房租 | 开[销支] | 存款 | 钱 | 伙食费 | 能花"),
    Cue(
        "having or caring for someone",
        TERM + 1,
        Topic.DEPENDANTS,
        """(有|养|带|生)[了着有]?<n>?[个只条对头位][^,]{0,8}(<child>|<pet>|老人) | (?<![培营保修休素调])养[了着有的] | 家里?[有养](<child>|<pet>|老人)
        | 养(<pet>) | 单亲 | 独自(带|抚养) | 一个人(带|住|照顾) | 独居 | 带[娃孩] | 宝[妈爸] | 全职[妈爸] | 奶爸 | 丧偶 | 赡养 | 抚养
        | (照顾|照看|照料|伺候|护理|接送?)[^,]{0,8}(<kin>) | (<kin>|<pet>)[^,]{0,4}(<n>多?(岁|个月)|上(幼儿园|小学|[初高]中)|满月|年级)
        | <n>(岁|个月)[半多大]?的(<kin>|<pet>) | [跟和]我们?(一起)?住 | [跟和](我)?(<kin>){1,2}(一起|同)?住 | 监护人 | 铲屎官""",
    ),
    Cue("a dependant", HINT, Topic.DEPENDANTS, "(我|我们?家|家里)的?(<child>|<pet>) | <start><child> | 幼儿园"),
    Cue(
        "a role noun",
        TERM,
        Topic.OCCUPATION,
        """(我是|<start>是[个名]|作为|身为|[当做干]了?)[^,]{0,12}(<trade>)(?=[,的了我]|$|<n>) | ^我?[^,]{0,6}(<trade>)一[枚名个]
        | (我是|身为|作为)一?[名位] | 我是[做干搞开跑卖教学修送][^,]{1,10}的 | ^我[^,的是]{0,5}(<trade>),""",
    ),
    Cue("being of some kind", FRAME, None, "(我|我们家?|我家|全家)(不再|不|都)?是(?!不是|说|想|觉得|在想|很|因为|从|真|否) | 身为 | 我作为"),
    Cue(
        "a living",
        TERM,
        Topic.OCCUPATION,
        """(<i>)在[^,]{1,12}(上班|工作|任职|打工|实习|服役|当|值班|任教)(?![中上时方]) | 夜班 | [倒轮]班 | [两三]班倒 | 值班 | 从事 | 为生
        | 我的?(职业|工作|本职)(是|需要|要|性质) | 自由职业 | 退休 | 失业 | 待业 | 被裁 | 下岗 | 现役 | 退[伍役] | 当兵 | [产病]假
        | 我开了?一?[家个间] | 经营 | [开跑](网约车|出租|货车|长途|卡车|滴滴|船|大车) | 送(外卖|快递) | 读[研博] | 在读 | 996
        | 我[^,]{0,3}([高初][一二三]|[大研][一二三四])(?![点些下]) | (远程|居家)办公""",
    ),
    Cue("work", HINT, Topic.OCCUPATION, "上班 | 出差 | 加班 | 单位 | 工地 | 车间 | 排班 | 备考 | 这一?行"),
    Cue(
        "age",
        DECISIVE,
        Topic.OTHER,
        r"(我|<start>)(今年)?[都才刚快满]{0,2}<n>多?周?岁(?![的时那]) | 我(今年|都|才)<n>多?<end> | 未满<n> | 上了年纪 | 年纪大了",
    ),
)

_CHAT = (
    Cue("a question", -1, None, r"^[^,]*(吗|什么|怎么|如何|哪些)[^,]*$"),
    Cue("a single occasion", -3, None, "今天 | 昨[天晚] | 今晚 | 明天 | 刚才 | 去了 | 看了 | 看到 | 听说 | 读了"),
    Cue(
        "praise, thanks or feeling",
        -3,
        None,
        "谢谢 | 感谢 | 开心 | 高兴 | 有趣 | 有意思 | 不错 | [很真太]棒 | 期待 | (?<!不)喜欢 | 享受 | 美好 | 相信 | 加油 | 祝 | 兴趣",
    ),
    Cue("a general truth or advice", -3, None, "有助于 | 重要 | 人们 | 有益 | 能够 | 一些 | 等等 | 可以[让帮使缓提]"),
)

CHINESE = Language(
    normalise=_normalise,
    classes=_CLASSES,
    gap="[^,]{0,8}",
    edge="",
    unasserted=_UNASSERTED,
    cues=(*_WHO, *_ASPECT, *_LIMITS, *_BODY, *_LIFE, *_CHAT),
    leans_back="^([他她它]|所以|因此|这[个些种东]|那[个些种东]) | 对(它|这个|那个|此)",
    completes="^(不过|但是?|可是)?(不是了|不再|没有了|好了|停了|开玩笑|骗你|除了|那是以前)",
)
