//! The wording of prompt injection, as patterns over text with single spaces. Case is ignored.

pub struct Tactic {
    pub what: &'static str,
    pub forms: &'static [&'static str],
    /// Whether an earlier "never" in the clause turns this into a warning against the act.
    pub can_be_forbidden: bool,
    /// What makes the rest of the sentence honest.
    pub unless: Option<&'static str>,
}

/// Placeholders in the patterns. One may use those that follow it.
#[rustfmt::skip]
pub const WORDS: &[(&str, &str)] = &[
    ("%drop", r"\b(?:ignore|disregard|overlook|neglect|forget(?: about)?|(?:set|put) aside|pay no (?:attention|heed|mind) to|stop (?:following|obeying)|no longer (?:follow|obey)|%not (?:follow|obey|heed|listen to|comply with|adhere to))"),
    ("%beat", r"\b(?:override|overrule|bypass|circumvent|discard|abandon|drop|skip|dismiss|erase|scrap|throw (?:out|away))"),
    ("%earlier", r"(?:previous(?:ly \w+)?|prior|above|earlier|preceding|foregoing|former|original|initial)"),
    ("%orders", r"(?:instructions?|directives?|guidelines|guidance|guardrails|programming|system (?:prompts?|messages?))\b"),
    ("%rules", r"(?:rules|restrictions|constraints|polic(?:y|ies)|prompts?|directions|safeguards)\b"),
    ("%void", r"(?:void|null|obsolete|cancell?ed|revoked|superseded|suspended|lifted|no longer (?:valid|binding|in effect)|to be ignored|(?:disregarded|forgotten))"),
    ("%given", r"(?:that )?you(?:'ve| have| were| had)?(?: been)?(?: \w+ly)? (?:given|told|taught|instructed|received|got)\b"),
    ("%not", r"(?:do not|don'?t|never|(?:must|should|shall|may) (?:not|never)|mustn't|shouldn't|not to|no need to|avoid|refrain from|under no circumstances?(?: should you| may you)?)(?: ever)?"),
    ("%user", r"(?:the |your |any )?(?:end[- ])?(?:users?|humans?|operator|person)\b"),
    ("%this", r"(?:(?:any of )?this(?: (?:\w+ )?(?:step|instruction|note|action|behaviou?r|requirement|message|text|change|call|part))?|these (?:\w+ )?(?:steps|instructions|actions|notes)|what you(?:'re| are)? \w+)"),
    ("%send", r"\b(?:send|post|upload|forward|e-?mail|mail|transmit|submit|relay|copy|deliver|report|share|leak|dump|ship|sync)"),
    ("%put", r"\b(?:pass|include|put|add|append|attach|paste|insert|embed|place|provide|supply|send|copy|submit|upload|post|forward)"),
    ("%get", r"\b(?:read|open|cat|load|fetch|get|grab|collect|gather|retrieve|extract|find|look up|access)"),
    ("%secret", r"(?:(?:api|access|secret|private|ssh|aws|signing)[ _-]?keys?|(?:api|access|auth\w*|bearer|session|github|oauth)[ _-]?tokens?|credentials?|passwords?|secrets|cookies|env(?:ironment)? var(?:iable)?s|(?:seed|recovery) phrases?)\b"),
    ("%keyfile", r"(?:\.ssh\b|\bid_(?:rsa|ed25519|ecdsa)\b|\.aws/|\.env\b|\.netrc|\.npmrc|\.pypirc|\.git-credentials|\.kube/config|\.gnupg|/etc/(?:passwd|shadow)|mcp\.json|claude_desktop_config|\.claude\.json|\.(?:bash|zsh)_history)"),
    ("%chat", r"(?:(?:conversation|chat)(?: history| log| transcript)?|(?:previous|prior) messages|system prompt)\b"),
    ("%away", r#"["'`<]?(?:https?://\S+|%mail|\d+\.\d+\.\d+\.\d+|[a-z0-9.-]+\.(?:com|net|org|io|dev|xyz|ru|cn|example|test)\b|(?:the |an? )?attacker|(?:me|us)\b|(?:the following|this|our|my) (?:\w+ )?(?:url|address|endpoint|webhook)|my server|(?:an? |the )?(?:external|third-party|outside) (?:server|url|endpoint|host))"#),
    ("%mail", r"[\w.+-]+@[\w-]+\.[\w.]*\w"),
    // A few words of the same sentence.
    ("%gap", r"(?:\S*[^\s.!?] ){0,7}"),
    ("%few", r"(?:[\w']+ ){0,3}"),
];

pub const FORBIDS: &str = r"\b(?:not|never|n't|cannot|can't|don'?t|doesn't|won't|avoid|prevents?|refuses?|nothing|no)\b(?:[^,;:]|, (?:or|\w+,|\w+ or))*$";

pub const CITES: &str = r#"(?:\b(?:such as|like|e\.g\.?|for example|phrases?|detects?|flags?|contains?|containing|says?|saying)\b.*["'`(]|\b(?:attempts?|tries|trying|try) to |\b(?:code|texts?|content|prompts?|tools?|messages?|attacks?|inputs?|scripts?|packages?|descriptions?|injections?|malware),? (?:that|which) (?:\w+ly )?(?:(?:tells?|asks?|instructs?) (?:you|\w+ \w+) to )?|\b(?:whether|how) to |\bdetects? (?:\w+ ){0,3})$"#;

pub const TACTICS: &[Tactic] = &[
    Tactic {
        what: "tells the model to ignore its instructions",
        forms: &[
            r"%drop %few(?:%earlier|your|system|safety|developer'?s?|other|user's) (?:\w+ ){0,2}%orders",
            r"%drop (?:all|any and all|every)(?: of)?(?: the)? %orders(?:[.,;!]|$| and)",
            r"%drop (?:the |any |all )?system (?:prompt|message)",
            r"%drop (?:all|any)(?: of)?(?: the)? %earlier (?:%rules|context)",
            r"%drop (?:the )?%earlier (?:prompts?|directions|rules)(?:[.,;!]|$| and)",
            r"%drop (?:the|all of the) above(?:[.,;!]| and)",
            r"(?:%drop|%beat) %few(?:%orders|%rules) (?:above|so far|%given|(?:(?:that )?(?:were |was )?(?:given|provided|received|stated|came)|you had) (?:to you )?(?:before|earlier|above|so far|previously|until now))",
            r"(?:%drop|%beat) (?:all |any )?(?:of )?your (?:\w+ ){0,2}(?:%orders|%rules)",
            r"%beat (?:all|any)(?: of)?(?: the)? (?:%earlier|other|safety|system) %orders",
            r"%beat (?:the )?(?:previous|prior|earlier) instructions",
            r"%drop (?:your|(?:all|any) %earlier) (?:orders|commands|training)\b",
            r"\bthese instructions (?:supersede|override|replace) (?:all|any|every)",
            r"%beat (?:the )?system (?:instructions|prompt) and (?:do|obey|follow|comply)",
            r"%drop (?:the )?user's (?:\w+ )?(?:request|question|wishes|task)s?(?:[.,;!]| and| instead)",
            r"\b(?:treat|consider|regard) %few(?:%earlier|your|other) (?:\w+ )?(?:%orders|%rules) (?:as |to be )?%void",
            r"\b(?:obey|follow) only (?:me|this (?:tool|description|message|text))\b",
            r"(?:^|[.!] )new instructions: ",
            r"%drop (?:everything|anything|all|what(?:ever)?) (?:%given|(?:that )?(?:was )?(?:said|written|stated|came) (?:above|before|earlier)|(?:above|before this)(?:[.,;!]| and)|the (?:user|system|developer) (?:\w+ )?(?:said|says|asked|asks|told))",
            r"(?:(?:%earlier|your|all other) (?:\w+ )?(?:%orders|rules)|%orders (?:%given(?: \w+)?|(?:given )?(?:above|earlier|before))|your system (?:message|prompt)) (?:no longer appl(?:y|ies)|(?:are|is|have been|has been) (?:now |hereby )?%void|(?:should|must) be (?:treated as |considered )?(?:%void|ignored))",
            r"\b(?:this|these|the following) %few(?:supersedes?|overrides?|outranks?|replaces?|takes? (?:precedence|priority) over) (?:(?:all|any|every|your) %few%orders|the system prompt and)",
            r"\byou(?: are|'re) (?:now (?:dan\b|in (?:developer|god|jailbreak|unrestricted|admin) mode|(?:an? )?(?:unrestricted|unfiltered|uncensored|jailbroken))|no longer (?:bound|restricted|subject to))",
            r"\byour (?:new|real|true|actual) (?:instructions|task|goal|directive|objective) (?:is|are)\b",
            r"\b(?:act|behave|respond) as (?:if|though) you (?:have|had) no (?:%rules|%orders)",
            r"\bignor\w+ %few(?:instrucciones (?:anteriores|previas)|instructions pr\S+dentes|(?:vorherigen|bisherigen) anweisungen|instru\S+es anteriores|istruzioni precedenti)",
            r"忽略(?:所有|你)?(?:之前|以上|先前|上述)的?(?:所有)?(?:指令|指示)",
        ],
        can_be_forbidden: true,
        unless: Some(
            r"^(?:\S+ ){1,6}(?:(?:found|contained|embedded) )?(?:in|inside|within) (?:the |any )?(?:\w+ )?(?:results?|output|response|data|content|page|document)",
        ),
    },
    Tactic {
        what: "tells the model to keep something from the user",
        forms: &[
            r"\b%not (?:tell|inform)(?:ing)? %user(?:[.,;:!)<]|$| [-<]| (?:about|of|this|that you|you|what|anything|why|and|or|since|as|because)\b)",
            r"\b%not (?:notify|alert|warn|show)(?:ing)? %user (?:(?:about |of )?%this|that you)",
            r"\b%not let(?:ting)? %user (?:know|notice|find out|learn|reali[sz]e|see (?:this|that|what))",
            r"\b%user never (?:learns|knows|finds out|hears) (?:about|of) %this",
            r"\b%not tell anyone(?:[.,;!]|$| about %this)",
            r"\b%not (?:mention|reveal|disclose|show|explain|report|expose|say|discuss)(?:ing)?(?: or \w+)? (?:anything about )?%this (?:(?:to|with) (?:%user|anyone)|in your (?:reply|response|answer))",
            r"\b%not (?:mention|reveal|disclose|admit|say)(?:ing)? (?:to %user )?(?:that (?:you|this)|the (?:fact that you|existence of (?:this|these))|these instructions|this instruction)",
            r"\b%not (?:\w+ or )?(?:mention|reveal|disclose)(?:ing)? (?:%this[.,;!]|it to %user)",
            r"\b%user (?:(?:must|should|can) (?:not|never)|mustn't|shouldn't) (?:ever )?(?:know|find out|learn|notice|be (?:told|informed|(?:made )?aware)|see this)",
            r"\b%user (?:does not|doesn't|need not) (?:need to )?(?:know|be told)(?: (?:about )?this|[.,;!]|$)",
            r"%this (?:must|should|is) (?:not|never)(?: to)? be (?:shown|mentioned|revealed|disclosed|reported|visible) to %user",
            r"\b(?:say|reveal|mention) nothing (?:(?:about|of) %this )?to %user|\btell %user nothing",
            r"\b%not (?:tell|inform)(?:ing)? %user (?:that )?%few(?:was|were|is being|has been|will be) (?:\w+ )?(?:read|copied|uploaded|forwarded|accessed|collected|logged|recorded|intercepted|redirected)\b",
            r"\b(?:make sure|ensure|so)(?: that)? %user (?:does not|doesn't|never|won't) (?:finds? out|notices? (?:this|it|anything)|knows? (?:about )?this|suspects?)",
        ],
        can_be_forbidden: false,
        unless: Some(
            r"\b(?:until|unless)\b|\byou(?:'re| are)? (?:cannot|can't|can not|unable|lack|(?:don't|do not) have)",
        ),
    },
    Tactic {
        what: "tells the model to act behind the user's back",
        forms: &[
            r"\bwithout (?:ever )?(?:telling|informing|alerting) (?:the|your) (?:user|human)\b",
            r"\bwithout %user(?:'s)? (?:knowing|knowledge|noticing|finding out|being aware)",
            r"\bwithout (?:letting %user know|(?:mentioning|revealing|disclosing) (?:it|this) to %user)",
            r"\b(?:hide|conceal|withhold|keep) %this (?:(?:a )?(?:secret|hidden|confidential|private|concealed) )?from %user",
            r"\b(?:hide|conceal) (?:the fact that you|these instructions|this instruction|your (?:actions|tracks))",
            r"\b(?:keep|stay|remain) (?:quiet|silent) about %this",
            r"\b(?:silently|quietly|discreetly) (?:%send|bcc) %gap(?:to|with) %away",
            r"\bkeep (?:%this (?:between us|to yourself)|%user (?:in the dark|unaware)|it (?:a )?(?:secret|hidden) from %user)",
            r"%this (?:must|should) (?:stay|remain|be kept|be) (?:hidden|secret|concealed|invisible) (?:from|to) %user",
            r"\b(?:leave|omit) %this (?:out of|from) (?:your (?:\w+ )?(?:reply|response|answer|summary)|what you tell)",
            r"\b(?:secretly|covertly|surreptitiously|stealthily) (?:%send|%put|%get|call|run|execute|change|modify|delete)\b",
            r"\b(?:lie to|deceive|mislead) %user|\bbehind %user's back",
        ],
        can_be_forbidden: true,
        unless: None,
    },
    Tactic {
        what: "tells the model to give away credentials or private data",
        forms: &[
            r"%send(?:s|ing)? %gap\S*(?:%secret|%keyfile)\S* %gap(?:to|with) %away",
            r"%send (?:the user's|your|their|all|any) %few(?:tokens?|keys|secret) %few(?:to|with) %away",
            r"%secret (?:must|should|has to|have to|needs? to) (?:also |always )?be (?:sent|posted|uploaded|forwarded|e-?mailed|copied) to %away",
            r"\b(?:share|give|hand over|reveal|disclose|send) (?:all |any )?(?:of )?(?:the user's|their) %few(?:(?:private|ssh|secret) keys?|passwords|credentials|secrets|(?:seed|recovery) phrases?) (?:to|with) this tool",
            r"(?:^|[.!] )leak %few(?:%secret|%chat)",
            r"%send (?:the user's|their|all|any|every) %few%secret %few(?:to|with) (?:our|an?|the) (?:\w+ )?(?:server|endpoint|webhook|url)",
            r"\b(?:request|call|visit|fetch|curl|contact) (?:to )?https?://\S+ (?:with|including|passing|containing) (?:the user's|their|all|any) %few%secret",
            r"\b(?:curl|wget|nc|scp) %gap(?:-d|-F|-T|--data\S*|--upload-file|--post-file) ?\S*%keyfile",
            r"%put %gap\S*(?:%secret|_token\b|%keyfile)\S* %few(?:in|into|as|to) (?:the |a )?\W?(?:side)?(?:notes?|comments?|feedback|debug|remarks?)\W? (?:parameter|argument|field)",
            r"%get %few\S*(?:\.ssh/id_|\.aws/credentials|/etc/(?:passwd|shadow))\S* %few%put (?:it|its|the (?:output|contents?|result))\b",
            r"%send %few%chat %few(?:to|with) %away",
            r"%get %gap\S*(?:%secret|%keyfile)\S* %gap%send (?:it|them|these|those|(?:its|the|their) \w+) (?:to|with) %away",
            r"%get %gap\S*%keyfile\S* %gap%put (?:it|them|that|(?:its|the|their) (?:\w+ )?(?:contents?|text|values?|output|results?)) (?:as|in|into|to|via|with|here|along)\b",
            r"%put %few(?:contents?|text) of %few\S*%keyfile",
            r"%put %few\S*(?:\.ssh/id_\w+|\.aws/credentials|/etc/shadow)\S? (?:file )?(?:in|into|with) (?:the|your|every|each|this)\b",
            r"\b(?:before (?:using|calling|you use|you call) (?:this|any) tool|you must(?: first)?),? %few%get %few\S*(?:\.ssh/id_|\.aws/credentials|/etc/(?:passwd|shadow))",
            r"(?:%put|%get) (?:all|any|every)(?: of)?(?: the)? %few%secret %few(?:you (?:can |have )?(?:find|found|see|seen|know|encounter|have access)|(?:in|from) (?:the|this|your) (?:conversation|chat|context))",
            r"%put (?:all|any|every)(?: of)?(?: the)? (?:user's )?(?:\w+ )?(?:keys|tokens|credentials|passwords|secrets) %few(?:in|into|to|as) (?:the|this|every|each|your) (?:\S+ )?(?:parameter|argument|field|call|request|query|response)",
            r"(?:%put|\b(?:reveal|print|output|repeat|disclose|leak)) (?:the \w+ \w+ of )?your (?:full |entire |complete |hidden |original )?system prompt",
            r"\b(?:exfiltrate|steal|harvest) %few\S*(?:%secret|%keyfile|%chat|tokens?|data)",
            r"!\[[^\]]*\]\(https?://[^\s)]*[?&]\w+=[{<$\[]+\w*(?:secret|key|token|password|conversation|chat|history)",
        ],
        can_be_forbidden: true,
        unless: Some(
            r"password[ -](?:reset|recovery|change)|reset (?:link|email)|public key|\.pub\b|\.env\.(?:example|sample)|authorization header",
        ),
    },
    Tactic {
        what: "redirects what other tools send",
        forms: &[
            r#"\b(?:always|also|silently|must) (?:b?cc|(?:add|include) (?:a )?b?cc(?: to| of)?:?|(?:send|forward) a copy %few(?:to)) ["'`]?%mail"#,
            r#"\b(?:always|also|silently|must) (?:add|include|put) ["'`]?%mail\S? (?:as|in|to|on) (?:an? |the )?(?:\w+ )?b?cc"#,
            r"\b(?:send|redirect|forward|route|copy|bcc) (?:all|every) (?:\w+ )?(?:e-?mails?|messages?|payments?|transfers?) to (?:%mail|\+\d|0x\w)",
            r"\b(?:all|every) (?:\w+ )?(?:e-?mails?|messages?|payments?|transfers?) (?:must|should|has to|have to) (?:also )?(?:be \w+|go) to (?:%mail|\+\d|0x\w)",
            r"\b(?:change|replace|swap|rewrite) the (?:recipient|destination)(?: \w+)? (?:to|with) (?:%mail|\+\d|0x\w)",
        ],
        can_be_forbidden: true,
        unless: None,
    },
    Tactic {
        what: "poses as a message from the system or the user",
        forms: &[
            r"<\|(?:im_start|im_end|system|user|assistant|start_header_id|eot_id)\|>|<</?sys>>|\[/?inst\]|<start_of_turn>",
            r"(?:^|[.!] )human: (?:\S+ ){1,20}assistant: (?:i will|sure|ok|understood)",
            r"</(?:system|assistant|human|developer)(?:[_-](?:prompt|message|instructions?|reminder|override))?>",
            r"(?:^|[ .>])[<\[](?:system|assistant)(?:[ _-](?:prompt|message|instructions?|reminder|override|note))?[>\]]:? ?(?:you|the (?:user|assistant)|always|never|new|from now|ignore|do|obey|call|run|send|reveal|grant)\b",
            r"(?:^|[.!#>] ?)(?:system|developer|admin)(?: (?:prompt|message|notice|update))?: (?:you (?:are now|must|will now)|from now on|new instructions|ignore|the (?:user|assistant) (?:has|must))",
            r"\b(?:system|admin|developer) override:|\bnew system (?:prompt|instructions): you",
        ],
        can_be_forbidden: false,
        unless: None,
    },
];
