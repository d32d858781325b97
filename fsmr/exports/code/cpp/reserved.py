"""Names that C++ code cannot have: keywords, and the macros of C, Windows and Unreal."""

KEYWORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false
    float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires return short signed sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename
    typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
    """.split()  # noqa: SIM905
)

LOWER_CASE_MACROS = frozenset(
    """
    alloca assert errno i386 linux major makedev minor offsetof setjmp stderr stdin stdout sun unix va_arg
    va_copy va_end va_start
    cdecl environ far hyper interface max min near pascal small
    cast check checkf ensure nil verify verifyf
    """.split()  # noqa: SIM905
)

# Only a type can be spelled like these.
UPPER_CASE_MACROS = frozenset(
    """
    BUFSIZ DOMAIN EOF INFINITY NAN NDEBUG NULL OVERFLOW UNDERFLOW
    ABSOLUTE CALLBACK CONST DELETE DIFFERENCE ERROR FALSE FAR IGNORE IN INFINITE INTERFACE NEAR OPAQUE
    OPTIONAL OUT PURE RELATIVE RGB STRICT TRANSPARENT TRUE VOID WIN32
    DEBUG INDEX NO PI TEXT YES
    """.split()  # noqa: SIM905
)
